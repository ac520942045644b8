package model

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const chatName = "openai-chat-completions"

type chatAPI struct {
	config  *pb.ModelConfig
	service openai.ChatCompletionService
}

func newChat(config *pb.ModelConfig, transport *transport) *chatAPI {
	return &chatAPI{config: config, service: openai.NewChatCompletionService(openAIOptions(config, transport)...)}
}

// isCompatibleServer reports whether the server only imitates OpenAI's.
func (a *chatAPI) isCompatibleServer() bool {
	base, err := url.Parse(a.config.GetBaseUrl())
	return err == nil && base.Host != "" && !strings.HasSuffix(base.Hostname(), ".openai.com") &&
		a.config.GetPlatform() == pb.ModelConfig_PLATFORM_UNSPECIFIED
}

func (a *chatAPI) head(preamble *Preamble) ([]byte, error) {
	params := openai.ChatCompletionNewParams{
		Model:         a.config.GetName(),
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	// OpenAI's newer models refuse the old field, and not all others know the new one.
	if limit := int64(a.config.GetMaxOutputTokens()); limit > 0 && a.isCompatibleServer() {
		params.MaxTokens = openai.Int(limit)
	} else if limit > 0 {
		params.MaxCompletionTokens = openai.Int(limit)
	}
	for _, tool := range preamble.Tools {
		parameters, err := openAIParameters(tool.Schema)
		if err != nil {
			return nil, err
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: parameters,
		}))
	}
	head, err := openList(params, "messages")
	if err != nil {
		return nil, err
	}
	system, err := joinItems(openai.SystemMessage(preamble.System))
	return append(append(head, system...), ','), err
}

func (a *chatAPI) encode(message *Message) ([]byte, error) {
	if message.Answer != nil {
		return joinItems(assistantMessage(blocksFor(chatName, message.Answer)))
	}
	var items []openai.ChatCompletionMessageParamUnion
	for _, result := range message.Results {
		items = append(items, openai.ToolMessage(result.flaggedText(), result.UseID))
	}
	// One message, since many chat templates refuse two in a row from the user.
	if len(message.Texts) == 1 {
		items = append(items, openai.UserMessage(message.Texts[0]))
	} else if len(message.Texts) > 1 {
		var parts []openai.ChatCompletionContentPartUnionParam
		for _, text := range message.Texts {
			parts = append(parts, openai.TextContentPart(text))
		}
		items = append(items, openai.UserMessage(parts))
	}
	return joinItems(items...)
}

func assistantMessage(blocks []*pb.ModelResponse_Block) openai.ChatCompletionAssistantMessageParam {
	var message openai.ChatCompletionAssistantMessageParam
	var texts []string
	for _, block := range blocks {
		switch kind := block.GetKind().(type) {
		case *pb.ModelResponse_Block_Text:
			texts = append(texts, kind.Text)
			message.Content.OfString = openai.String(strings.Join(texts, "\n\n"))
		case *pb.ModelResponse_Block_ToolUse:
			call := &openai.ChatCompletionMessageFunctionToolCallParam{ID: kind.ToolUse.GetId()}
			call.Function.Name, call.Function.Arguments = Name(kind.ToolUse.GetName()), argumentsOf(kind.ToolUse)
			if data := block.GetProviderData(); len(data) > 0 {
				call.SetExtraFields(map[string]any{extraContentField: json.RawMessage(data)})
			}
			message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: call})
		case *pb.ModelResponse_Block_Opaque:
			var reasoning chatReasoning
			if json.Unmarshal(kind.Opaque, &reasoning) == nil {
				message.SetExtraFields(map[string]any{reasoning.Field: reasoning.Text})
			}
		}
	}
	return message
}

func (a *chatAPI) stream(ctx context.Context, body encodedRequest) (*pb.ModelResponse, error) {
	stream := a.service.NewStreaming(ctx, openai.ChatCompletionNewParams{}, option.WithRequestBody("application/json", body.bytes()))
	defer stream.Close()

	var completion chatCompletion
	for stream.Next() {
		before := completion.text.Len()
		completion.add(stream.Current())
		draft.From(ctx).Add(completion.text.String()[before:])
	}
	if stream.Err() != nil || !completion.isWhole() {
		return nil, openAIStreamError(stream.Err())
	}
	return completion.answer(), nil
}
