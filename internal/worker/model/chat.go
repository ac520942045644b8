package model

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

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

func (*chatAPI) name() string { return chatName }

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

func (a *chatAPI) encode(message *Message, concessions concessions) ([]byte, error) {
	if message.Answer != nil {
		return joinItems(assistantMessage(message.Answer.GetBlocks(), concessions))
	}
	var items []json.Marshaler
	for _, result := range message.Results {
		items = append(items, openai.ToolMessage(result.flaggedText(), result.UseID))
	}
	parts := userParts(message)
	if concessions.bridge && len(items) > 0 && len(parts) > 0 {
		items = append(items, assistantMessage([]*pb.ModelResponse_Block{TextBlock(bridgeText)}, concessions))
	}
	// One message, since many chat templates refuse two in a row from the user.
	if len(parts) == 1 {
		items = append(items, openai.UserMessage(message.Texts[0]))
	} else if len(parts) > 1 {
		items = append(items, openai.UserMessage(parts))
	}
	return joinItems(items...)
}

func userParts(message *Message) []openai.ChatCompletionContentPartUnionParam {
	var parts []openai.ChatCompletionContentPartUnionParam
	for i, image := range message.images() {
		if i == 0 {
			parts = append(parts, openai.TextContentPart(imagesIntro))
		}
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: dataURL(image)}))
	}
	for _, text := range message.Texts {
		parts = append(parts, openai.TextContentPart(text))
	}
	return parts
}

func assistantMessage(blocks []*pb.ModelResponse_Block, concessions concessions) openai.ChatCompletionAssistantMessageParam {
	var message openai.ChatCompletionAssistantMessageParam
	var texts []string
	for _, block := range blocks {
		if use := block.GetToolUse(); use != nil {
			call := &openai.ChatCompletionMessageFunctionToolCallParam{ID: use.GetId()}
			call.Function.Name, call.Function.Arguments = Name(use.GetName()), argumentsOf(use)
			if data := block.GetProviderData(); len(data) > 0 {
				call.SetExtraFields(map[string]any{extraContentField: json.RawMessage(data)})
			}
			message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: call})
		} else if block.GetText() != "" {
			texts = append(texts, block.GetText())
			message.Content.OfString = openai.String(strings.Join(texts, "\n\n"))
		}
	}
	fields := withReasoning(blocks, message.Content.OfString.Value)
	if concessions.fillReasoning && fields[reasoningContentField] == nil {
		fields[reasoningContentField] = " "
	}
	message.SetExtraFields(fields)
	return message
}

// stream reads the events itself. The SDK's stream does not say whether it saw
// "[DONE]", which is the only end that some servers give an answer.
func (a *chatAPI) stream(ctx context.Context, body encodedRequest) (*pb.ModelResponse, error) {
	var response *http.Response
	stream := a.service.NewStreaming(ctx, openai.ChatCompletionNewParams{},
		option.WithRequestBody("application/json", body.bytes()), option.WithResponseInto(&response))
	defer stream.Close()
	if err := stream.Err(); err != nil {
		return nil, err
	}

	var completion chatCompletion
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := strings.TrimSpace(string(events.Event().Data))
		if data == "[DONE]" {
			return completion.answer(), nil
		}
		if data == "" {
			continue
		}
		if !gjson.Valid(data) {
			return &pb.ModelResponse{Usage: completion.cost()}, cmp.Or(events.Err(), errNotJSON)
		}
		before := completion.text.Len()
		if failure := completion.add(gjson.Parse(data)); failure != nil {
			return &pb.ModelResponse{Usage: completion.cost()}, failure
		}
		draft.From(ctx).Add(completion.text.String()[before:])
	}
	if completion.finishReason == "" {
		return &pb.ModelResponse{Usage: completion.cost()}, cmp.Or(events.Err(), errCutShort)
	}
	return completion.answer(), nil
}
