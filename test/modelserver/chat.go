package modelserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type chatFormat struct{ openAIErrors }

type chatRequest struct {
	Model  string
	Stream bool
	Tools  []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	Messages []chatMessage
}

type chatMessage struct {
	Role             Role
	Content          content[textPart]
	ReasoningContent string `json:"reasoning_content"`
	ToolCallID       string `json:"tool_call_id"`
	ToolCalls        []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (chatFormat) parse(request *Request) error {
	var body chatRequest
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	request.Model = body.Model
	if !body.Stream {
		return errors.New("this server only streams")
	}
	if body.Tools != nil && len(body.Tools) == 0 {
		return errors.New("tools: must not be an empty array")
	}
	for _, tool := range body.Tools {
		request.Tools = append(request.Tools, Tool{tool.Function.Name, tool.Function.Description, tool.Function.Parameters})
	}
	for i, message := range body.Messages {
		// Many chat templates demand it.
		if i > 0 && message.Role != "tool" && message.Role == body.Messages[i-1].Role {
			return fmt.Errorf("messages[%d]: roles must alternate", i)
		}
		if err := message.addTo(request); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return nil
}

func (m chatMessage) addTo(request *Request) error {
	if len(m.Content) == 0 && len(m.ToolCalls) == 0 {
		return errors.New("content is required")
	}
	switch m.Role {
	case User, Assistant:
		message := request.from(m.Role)
		message.Texts = append(message.Texts, texts(m.Content)...)
		message.Images = append(message.Images, images(m.Content)...)
		if len(m.ToolCalls) > 0 {
			message.Texts = slices.DeleteFunc(message.Texts, func(text string) bool { return text == "" })
		}
		if m.ReasoningContent != "" {
			message.Thinking = append(message.Thinking, m.ReasoningContent)
		}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, ToolCall{call.ID, call.Function.Name, call.Function.Arguments})
		}
	case "system":
		request.System = strings.Join(texts(m.Content), "\n")
	case "tool":
		return request.addResult(openAIResult(m.ToolCallID, strings.Join(texts(m.Content), "\n")))
	default:
		return fmt.Errorf("unknown role %q", m.Role)
	}
	return nil
}

func (f chatFormat) stream(events *eventStream, request *Request, reply Reply) {
	id := newID("chatcmpl")
	chunk := func(fields object) {
		fields["id"], fields["object"], fields["model"] = id, "chat.completion.chunk", request.Model
		events.data(JSON(fields))
	}
	delta := func(fields object) { chunk(object{"choices": []object{{"index": 0, "delta": fields}}}) }

	delta(object{"role": "assistant", "content": ""})
	for _, piece := range deltas(reply.Thinking) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range deltas(reply.Text) {
		delta(object{"content": piece})
	}
	reason := "stop"
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for _, piece := range deltas(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
		reason = "tool_calls"
	}
	if events.interrupt(reply.Fault, func() {
		events.data(JSON(f.errorBody(Failure{Status: http.StatusServiceUnavailable, Message: "Overloaded"})))
	}) {
		return
	}
	reason = map[Stop]string{Complete: reason, TokenLimit: "length", Refusal: "content_filter"}[reply.Stop]
	chunk(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}}})
	chunk(object{"choices": []object{}, "usage": object{
		"prompt_tokens": reply.Usage.Input + reply.Usage.CacheRead, "completion_tokens": reply.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": reply.Usage.CacheRead},
	}})
	events.data("[DONE]")
}

// openAIErrors is the error format that both OpenAI APIs share.
type openAIErrors struct{}

func (openAIErrors) errorBody(failure Failure) object {
	kind := "invalid_request_error"
	if failure.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"type": kind, "code": failure.Code, "message": failure.Message}}
}
