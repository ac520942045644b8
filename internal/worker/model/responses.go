package model

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const responsesName = "openai-responses"

type responsesAPI struct {
	config  *pb.ModelConfig
	service responses.ResponseService
	// cannotReason is set once the model has refused to include its reasoning.
	cannotReason bool
}

// itemData is what goes back with a message or a function call.
type itemData struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

func newResponses(config *pb.ModelConfig, transport *transport) *responsesAPI {
	return &responsesAPI{config: config, service: responses.NewResponseService(openAIOptions(config, transport)...)}
}

func (*responsesAPI) name() string { return responsesName }

func (a *responsesAPI) head(preamble *Preamble) ([]byte, error) {
	params := responses.ResponseNewParams{
		Model:        a.config.GetName(),
		Instructions: param.NewOpt(preamble.System),
		Store:        param.NewOpt(false),
		Include:      []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
	}
	if limit := a.config.GetMaxOutputTokens(); limit > 0 {
		params.MaxOutputTokens = param.NewOpt(int64(limit))
	}
	for _, tool := range preamble.Tools {
		parameters, err := openAIParameters(tool.Schema)
		if err != nil {
			return nil, err
		}
		// Strict mode, the default, would make every argument required.
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: param.NewOpt(tool.Description), Parameters: parameters, Strict: param.NewOpt(false),
		}})
	}
	return openList(params, "input")
}

func (a *responsesAPI) encode(message *Message, _ concessions) ([]byte, error) {
	var items []json.Marshaler
	for _, result := range message.Results {
		items = append(items, responses.ResponseInputItemFunctionCallOutputParam{
			CallID: param.NewOpt(result.UseID),
			Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: param.NewOpt(result.flaggedText())},
		})
	}
	if images := message.images(); len(images) > 0 {
		items = append(items, imagesMessage(images))
	}
	for _, text := range message.Texts {
		items = append(items, plainMessage(responses.EasyInputMessageRoleUser, text, ""))
	}
	blocks := message.Answer.GetBlocks()
	reasoned := slices.ContainsFunc(blocks, IsOpaque)
	for _, block := range blocks {
		var data itemData
		_ = json.Unmarshal(block.GetProviderData(), &data)
		// An id binds an item to the reasoning before it, and is refused without that.
		if !reasoned {
			data.ID = ""
		}
		items = append(items, answerItem(block, data))
	}
	return joinItems(items...)
}

func plainMessage(role responses.EasyInputMessageRole, text, phase string) responses.EasyInputMessageParam {
	return responses.EasyInputMessageParam{
		Role:    role,
		Content: responses.EasyInputMessageContentUnionParam{OfString: param.NewOpt(text)},
		Phase:   responses.EasyInputMessagePhase(phase),
	}
}

func imagesMessage(images []*pb.Image) responses.EasyInputMessageParam {
	parts := responses.ResponseInputMessageContentListParam{{OfInputText: &responses.ResponseInputTextParam{Text: imagesIntro}}}
	for _, image := range images {
		parts = append(parts, responses.ResponseInputContentUnionParam{OfInputImage: &responses.ResponseInputImageParam{
			Detail: responses.ResponseInputImageDetailAuto, ImageURL: param.NewOpt(dataURL(image)),
		}})
	}
	return responses.EasyInputMessageParam{
		Role:    responses.EasyInputMessageRoleUser,
		Content: responses.EasyInputMessageContentUnionParam{OfInputItemContentList: parts},
	}
}

func answerItem(block *pb.ModelResponse_Block, data itemData) json.Marshaler {
	switch use := block.GetToolUse(); {
	case IsOpaque(block):
		return json.RawMessage(block.GetOpaque())
	case use != nil:
		call := responses.ResponseFunctionToolCallParam{CallID: use.GetId(), Name: Name(use.GetName()), Arguments: argumentsOf(use)}
		if data.ID != "" {
			call.ID = param.NewOpt(data.ID)
		}
		return call
	case data.ID == "":
		return plainMessage(responses.EasyInputMessageRoleAssistant, block.GetText(), data.Phase)
	default:
		text := &responses.ResponseOutputTextParam{Text: block.GetText(), Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
		return responses.ResponseOutputMessageParam{
			ID:      data.ID,
			Status:  responses.ResponseOutputMessageStatusCompleted,
			Phase:   responses.ResponseOutputMessagePhase(data.Phase),
			Content: []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: text}},
		}
	}
}

func (a *responsesAPI) stream(ctx context.Context, body encodedRequest) (*pb.ModelResponse, error) {
	answer, err := a.attempt(ctx, body.bytes())
	if err != nil && !a.cannotReason && strings.Contains(err.Error(), "Encrypted content is not supported") {
		a.cannotReason = true
		return a.attempt(ctx, body.bytes())
	}
	return answer, err
}

func (a *responsesAPI) attempt(ctx context.Context, body []byte) (*pb.ModelResponse, error) {
	options := []option.RequestOption{option.WithRequestBody("application/json", body)}
	if a.cannotReason {
		options = append(options, option.WithJSONDel("include"))
	}
	stream := a.service.NewStreaming(ctx, responses.ResponseNewParams{}, options...)
	defer stream.Close()

	var done []responses.ResponseOutputItemUnion
	var begun *pb.ModelResponse
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_item.added":
			begun = &pb.ModelResponse{Usage: usageOf(0, 0, 0)}
		case "response.output_text.delta":
			draft.From(ctx).Add(event.Delta)
		case "response.output_item.done":
			done = append(done, event.Item)
		case "response.completed", "response.incomplete":
			// Some servers don't repeat the items at the end.
			if len(event.Response.Output) == 0 {
				event.Response.Output = done
			}
			return responsesAnswer(&event.Response), nil
		case "response.failed":
			if event.Response.Usage.InputTokens > 0 {
				begun = responsesAnswer(&event.Response)
			}
			return begun, parseError(0, nil, []byte(event.Response.Error.RawJSON()))
		case "error":
			return begun, parseError(0, nil, []byte(event.RawJSON()))
		}
	}
	return begun, openAIStreamError(stream.Err())
}

func responsesAnswer(response *responses.Response) *pb.ModelResponse {
	cached := response.Usage.InputTokensDetails.CachedTokens
	answer := &pb.ModelResponse{Api: responsesName, Usage: usageOf(response.Usage.InputTokens-cached, cached, response.Usage.OutputTokens)}
	for _, item := range response.Output {
		var block *pb.ModelResponse_Block
		switch item.Type {
		case "reasoning":
			// Nothing is stored, so reasoning that is not included cannot be referred to.
			if item.EncryptedContent != "" {
				answer.Blocks = append(answer.Blocks, opaqueBlock(item.RawJSON()))
			}
			continue
		case "function_call":
			block = UseBlock(&pb.ToolUse{Id: item.CallID, Name: item.Name, Arguments: item.Arguments.OfString})
		case "message":
			var text strings.Builder
			for _, part := range item.Content {
				if part.Type == "refusal" {
					markRefused(answer, part.Refusal)
					return answer
				}
				if part.Type != "reasoning_text" {
					text.WriteString(part.Text)
				}
			}
			block = TextBlock(withoutThought(text.String()))
			// A blank message never goes back, so neither can the reasoning bound to it.
			if strings.TrimSpace(block.GetText()) == "" {
				answer.Blocks = trimReasoning(answer.Blocks)
			}
		default:
			continue
		}
		block.ProviderData, _ = json.Marshal(itemData{ID: item.ID, Phase: string(item.Phase)})
		answer.Blocks = append(answer.Blocks, block)
	}
	if response.IncompleteDetails.Reason == "content_filter" {
		markRefused(answer, contentFilter)
	} else if response.Status == responses.ResponseStatusIncomplete {
		markCut(answer)
	}
	return answer
}
