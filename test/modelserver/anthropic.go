package modelserver

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
)

const (
	vertexSuffix        = ":streamRawPredict"
	maxCacheBreakpoints = 4
)

type anthropicFormat struct{}

type anthropicRequest struct {
	Model            string
	AnthropicVersion string `json:"anthropic_version"`
	MaxTokens        int    `json:"max_tokens"`
	Stream           bool
	System           content[textPart]
	Tools            []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	Messages []struct {
		Role    Role
		Content content[anthropicBlock]
	}
}

type anthropicBlock struct {
	Type, Text, Thinking, Signature, ID, Name string

	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   content[textPart]
}

func (anthropicFormat) parse(request *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	request.Model, request.System = body.Model, strings.Join(texts(body.System), "\n")
	version := request.Header.Get("Anthropic-Version")
	if model, onVertex := strings.CutSuffix(path.Base(request.Path), vertexSuffix); onVertex {
		if body.Model != "" {
			return errors.New("model: Extra inputs are not permitted")
		}
		request.Model, version = model, body.AnthropicVersion
	}
	switch {
	case version == "" || body.MaxTokens <= 0 || !body.Stream:
		return errors.New("anthropic-version, max_tokens and stream are required")
	case strings.Count(string(request.Body), `"cache_control":`) > maxCacheBreakpoints:
		return errors.New("too many blocks with cache_control")
	}
	for _, tool := range body.Tools {
		request.Tools = append(request.Tools, Tool{tool.Name, tool.Description, tool.InputSchema})
	}
	for i, message := range body.Messages {
		if n := len(message.Content); n == 0 || message.Content[n-1].Type == "thinking" {
			return fmt.Errorf("messages.%d: content must not be empty, or end with thinking", i)
		}
		for j, block := range message.Content {
			if message.Role == "system" {
				request.System += "\n" + block.Text
				continue
			}
			if err := block.addTo(request, message.Role); err != nil {
				return fmt.Errorf("messages.%d.content.%d: %w", i, j, err)
			}
		}
	}
	return validateTexts(texts(body.System))
}

func (b anthropicBlock) addTo(request *Request, role Role) error {
	message := request.from(role)
	switch {
	case b.Type == "text":
		message.Texts = append(message.Texts, b.Text)
	case b.Type == "thinking" && role == Assistant:
		if b.Signature != sign(request, len(request.Messages)-1, b.Thinking) {
			return errors.New("invalid `signature` in `thinking` block: it is altered, or bound to a different conversation")
		}
		message.Thinking = append(message.Thinking, b.Thinking)
	case b.Type == "tool_use" && role == Assistant:
		message.Calls = append(message.Calls, ToolCall{b.ID, b.Name, string(b.Input)})
	case b.Type == "tool_result" && role == User:
		if b.IsError && len(b.Content) == 0 {
			return errors.New("content cannot be empty if is_error is true")
		}
		message.Images = append(message.Images, images(b.Content)...)
		result := ToolResult{CallID: b.ToolUseID, Text: strings.Join(texts(b.Content), "\n"), IsError: b.IsError}
		return errors.Join(validateTexts(texts(b.Content)), request.addResult(result))
	default:
		return fmt.Errorf("a %s message cannot hold a block of type %q", role, b.Type)
	}
	return nil
}

// sign binds thinking to the system prompt, the tools and the first n messages.
func sign(request *Request, n int, thinking string) string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, request.System, JSON(request.Tools), thinking)
	for _, message := range request.Messages[:n] {
		_, _ = fmt.Fprintln(hash, message.Role, message.Text(), message.Thinking, message.Calls)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (f anthropicFormat) stream(events *eventStream, request *Request, reply Reply) {
	events.event("message_start", object{"message": object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": request.Model, "content": []object{},
		"usage": object{"input_tokens": reply.Usage.Input, "cache_read_input_tokens": reply.Usage.CacheRead, "output_tokens": 1},
	}})
	events.event("ping", object{})
	index := 0
	block := func(start object, deltaType, field, value string, more ...object) {
		events.event("content_block_start", object{"index": index, "content_block": start})
		for _, delta := range deltas(value) {
			events.event("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: delta}})
		}
		for _, delta := range more {
			events.event("content_block_delta", object{"index": index, "delta": delta})
		}
		events.event("content_block_stop", object{"index": index})
		index++
	}
	if reply.Thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Thinking,
			object{"type": "signature_delta", "signature": sign(request, len(request.Messages), reply.Thinking)})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	reason := "end_turn"
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
		reason = "tool_use"
	}
	if events.interrupt(reply.Fault, func() { events.event("error", f.errorBody(Failure{Status: statusOverloaded, Message: "Overloaded"})) }) {
		return
	}
	reason = map[Stop]string{Complete: reason, TokenLimit: "max_tokens", Refusal: "refusal"}[reply.Stop]
	events.event("message_delta", object{"delta": object{"stop_reason": reason}, "usage": object{"output_tokens": reply.Usage.Output}})
	events.event("message_stop", object{})
}

const statusOverloaded = 529

func (anthropicFormat) errorBody(failure Failure) object {
	kinds := map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusUnauthorized:          "authentication_error",
		http.StatusPaymentRequired:       "billing_error",
		http.StatusForbidden:             "permission_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
		statusOverloaded:                 "overloaded_error",
	}
	detail := object{"type": cmp.Or(kinds[failure.Status], "api_error"), "message": failure.Message}
	if failure.Code != "" {
		detail["details"] = object{"error_code": failure.Code}
	}
	return object{"type": "error", "error": detail}
}
