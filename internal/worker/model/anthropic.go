package model

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	anthropicName = "anthropic-messages"
	// defaultMaxTokens is for this API alone, which has no default of its own.
	defaultMaxTokens = 32_000
)

type anthropicAPI struct {
	config   *pb.ModelConfig
	messages anthropic.MessageService
}

func newAnthropic(config *pb.ModelConfig, transport *transport) *anthropicAPI {
	options := []option.RequestOption{
		option.WithEnvironmentProduction(), option.WithHTTPClient(transport), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if config.GetBaseUrl() != "" {
		options = append(options, option.WithBaseURL(config.GetBaseUrl()))
	}
	if config.GetPlatform() == pb.ModelConfig_PLATFORM_VERTEX {
		options = append(options, option.WithMiddleware(toVertex(config.GetName())))
	}
	// Unlike a whole client, a service reads no variables and no profile.
	return &anthropicAPI{config: config, messages: anthropic.NewMessageService(options...)}
}

func (*anthropicAPI) name() string { return anthropicName }

func (a *anthropicAPI) head(preamble *Preamble) ([]byte, error) {
	params := anthropic.MessageNewParams{
		Model:     a.config.GetName(),
		MaxTokens: int64(cmp.Or(int(a.config.GetMaxOutputTokens()), min(defaultMaxTokens, ContextWindow(a.config)/4))),
		System:    []anthropic.TextBlockParam{{Text: preamble.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
	}
	for _, tool := range preamble.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name:        tool.Name,
			Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	return openList(params, "messages")
}

func (a *anthropicAPI) encode(message *Message, _ concessions) ([]byte, error) {
	var content []anthropic.ContentBlockParamUnion
	if message.Answer == nil {
		for _, result := range message.Results {
			block := anthropic.NewToolResultBlock(result.UseID, result.Text, result.IsError)
			for _, image := range result.Images {
				shown := anthropic.NewImageBlockBase64(image.GetMediaType(), base64.StdEncoding.EncodeToString(image.GetData()))
				block.OfToolResult.Content = append(block.OfToolResult.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: shown.OfImage})
			}
			content = append(content, block)
		}
		for _, text := range message.Texts {
			content = append(content, anthropic.NewTextBlock(text))
		}
		return joinItems(anthropic.NewUserMessage(content...))
	}
	for _, block := range message.Answer.GetBlocks() {
		switch kind := block.GetKind().(type) {
		case *pb.ModelResponse_Block_Text:
			content = append(content, anthropic.NewTextBlock(kind.Text))
		case *pb.ModelResponse_Block_ToolUse:
			use := kind.ToolUse
			content = append(content, anthropic.NewToolUseBlock(use.GetId(), json.RawMessage(argumentsOf(use)), Name(use.GetName())))
		case *pb.ModelResponse_Block_Opaque:
			content = append(content, param.Override[anthropic.ContentBlockParamUnion](json.RawMessage(kind.Opaque)))
		}
	}
	return joinItems(anthropic.NewAssistantMessage(content...))
}

// withCacheMarks marks where this request ends, to write the prompt cache, and
// where the previous one ended, to read it however many blocks have come since.
// Not every platform takes the top-level field that would do the first.
func withCacheMarks(body encodedRequest) encodedRequest {
	body.messages = slices.Clone(body.messages)
	for _, i := range []int{len(body.messages) - 1, len(body.messages) - 3} {
		if i < 0 {
			continue
		}
		path := fmt.Sprintf("content.%d.cache_control", gjson.GetBytes(body.messages[i], "content.#").Int()-1)
		if marked, err := sjson.SetRawBytes(body.messages[i], path, []byte(`{"type":"ephemeral"}`)); err == nil {
			body.messages[i] = marked
		}
	}
	return body
}

func (a *anthropicAPI) stream(ctx context.Context, body encodedRequest) (*pb.ModelResponse, error) {
	stream := a.messages.NewStreaming(ctx, anthropic.MessageNewParams{}, option.WithRequestBody("application/json", withCacheMarks(body).bytes()))
	defer stream.Close()

	var message anthropic.Message
	// Accumulate would turn malformed arguments into an empty object.
	arguments := map[int64][]byte{}
	var failure error
	for event := range stream.All() {
		if failure = message.Accumulate(event); failure != nil {
			break
		}
		draft.From(ctx).Add(event.Delta.Text)
		if event.Delta.PartialJSON != "" {
			arguments[event.Index] = append(arguments[event.Index], event.Delta.PartialJSON...)
		}
		if event.Type == "message_stop" {
			return anthropicAnswer(&message, arguments), nil
		}
	}
	if event, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		failure = parseError(0, nil, []byte(event.RawJSON()))
	}
	// The reason to stop comes after all of the answer, with the last counts.
	if failure == nil && message.StopReason != "" {
		return anthropicAnswer(&message, arguments), nil
	}
	failure = cmp.Or(failure, stream.Err(), errCutShort)
	if message.ID == "" && len(message.Content) == 0 {
		return nil, failure
	}
	return anthropicAnswer(&message, arguments), failure
}

func anthropicAnswer(message *anthropic.Message, arguments map[int64][]byte) *pb.ModelResponse {
	usage := message.Usage
	answer := &pb.ModelResponse{
		Api:   anthropicName,
		Usage: usageOf(usage.InputTokens+usage.CacheCreationInputTokens, usage.CacheReadInputTokens, usage.OutputTokens),
	}
	if usage.CacheCreationInputTokens > 0 {
		answer.Usage.CacheWriteTokens = &usage.CacheCreationInputTokens
	}
	for i, block := range message.Content {
		switch block.Type {
		case "text":
			answer.Blocks = append(answer.Blocks, TextBlock(withoutThought(block.Text)))
		case "tool_use":
			use := &pb.ToolUse{Id: block.ID, Name: block.Name, Arguments: cmp.Or(string(arguments[int64(i)]), string(block.Input))}
			answer.Blocks = append(answer.Blocks, UseBlock(use))
		default:
			answer.Blocks = append(answer.Blocks, opaqueBlock(block.RawJSON()))
		}
	}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		markCut(answer)
	case anthropic.StopReasonRefusal:
		markRefused(answer, cmp.Or(strings.TrimSpace(message.StopDetails.Explanation), string(message.StopDetails.Category)))
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence, anthropic.StopReasonPauseTurn:
	}
	return answer
}
