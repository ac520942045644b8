package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// chatCompletion puts chunks together. The SDK's accumulator trusts the ids, indexes
// and types in them, which compatible servers leave out, repeat or change.
type chatCompletion struct {
	text, refusal strings.Builder
	reasoning     reasoningStream
	calls         []*chatCall
	finishReason  string
	usage         gjson.Result
	// began is set by the first chunk, from which on the provider may bill.
	began bool
}

type chatCall struct {
	index                  int64
	id, name, extraContent string
	arguments              strings.Builder
}

// add returns the failure that a chunk reports, if any.
func (c *chatCompletion) add(chunk gjson.Result) *Error {
	if usage := chunk.Get("usage"); usage.Get("prompt_tokens").Int() > 0 {
		c.usage = usage
	}
	choice := chunk.Get("choices.0")
	for _, holder := range []gjson.Result{chunk, choice} {
		if holder.Get("error").String() != "" || holder.Get("object").Str == "error" {
			return parseError(0, nil, []byte(holder.Raw))
		}
	}
	c.began = true
	c.finishReason = cmp.Or(choice.Get("finish_reason").Str, c.finishReason)
	delta := choice.Get("delta")
	c.addContent(delta.Get(contentField))
	c.refusal.WriteString(delta.Get("refusal").Str)
	c.reasoning.add(delta)
	for _, piece := range delta.Get("tool_calls").Array() {
		c.addCall(piece)
	}
	switch c.finishReason {
	case "error", "network_error", "insufficient_system_resource", "abort":
		return &Error{Kind: Unavailable, Message: "the server ended the answer with the reason " + c.finishReason}
	}
	return nil
}

// addContent takes a string, or a list of parts.
func (c *chatCompletion) addContent(content gjson.Result) {
	for _, part := range content.Array() {
		switch part.Get("type").Str {
		case "thinking":
			for _, thought := range part.Get("thinking").Array() {
				c.reasoning.parts.WriteString(cmp.Or(thought.Str, thought.Get("text").Str))
			}
		case "", "text", "output_text":
			c.text.WriteString(cmp.Or(part.Str, part.Get("text").Str))
		}
	}
}

func (c *chatCompletion) addCall(piece gjson.Result) {
	index, id, name := piece.Get("index").Int(), piece.Get("id").String(), piece.Get("function.name").Str
	// String also gives the JSON of arguments that came as an object.
	arguments := piece.Get("function.arguments").String()
	var call *chatCall
	for _, earlier := range c.calls {
		if earlier.index == index {
			call = earlier
		}
	}
	if call == nil || call.isFollowedBy(id, name, arguments) {
		call = &chatCall{index: index}
		c.calls = append(c.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	if extra := piece.Get(extraContentField); extra.IsObject() {
		call.extraContent = extra.Raw
	}
	call.arguments.WriteString(arguments)
}

// isFollowedBy reports whether a piece begins another call under the same index.
func (c *chatCall) isFollowedBy(id, name, arguments string) bool {
	if name == "" || c.name == "" {
		return false
	}
	return name != c.name || id != "" && id != c.id || arguments != "" && json.Valid([]byte(c.arguments.String()))
}

// cost is nil if the server has neither begun nor counted anything.
func (c *chatCompletion) cost() *pb.Usage {
	if !c.began && !c.usage.Exists() {
		return nil
	}
	cached := c.usage.Get("prompt_tokens_details.cached_tokens").Int()
	return usageOf(c.usage.Get("prompt_tokens").Int()-cached, cached, c.usage.Get("completion_tokens").Int())
}

func (c *chatCompletion) answer() *pb.ModelResponse {
	answer := &pb.ModelResponse{Api: chatName, Usage: cmp.Or(c.cost(), usageOf(0, 0, 0)), Blocks: c.reasoning.blocks()}
	thought, text := splitThought(c.text.String())
	if thought != "" {
		answer.Blocks = append(answer.Blocks, chatReasoning{Field: contentField, Text: thought}.block())
	}
	if text != "" {
		answer.Blocks = append(answer.Blocks, TextBlock(text))
	}
	for _, call := range c.calls {
		block := UseBlock(&pb.ToolUse{Id: call.id, Name: call.name, Arguments: call.arguments.String()})
		block.ProviderData = []byte(call.extraContent)
		answer.Blocks = append(answer.Blocks, block)
	}
	switch reason := c.finishReason; {
	case c.refusal.Len() > 0 || reason == "content_filter" || reason == "sensitive":
		markRefused(answer, cmp.Or(c.refusal.String(), contentFilter))
	case reason == "length" || reason == "model_length" || reason == "model_context_window_exceeded":
		markCut(answer)
	}
	return answer
}
