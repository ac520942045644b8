package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// extraContentField is where some servers sign a tool call. They want it back.
const extraContentField = "extra_content"

// chatReasoning goes back in the field that it came in, whose name varies.
type chatReasoning struct {
	Field string `json:"field"`
	Text  string `json:"text"`
}

// chatCompletion puts chunks together. The SDK's accumulator trusts the ids and
// indexes in them, which compatible servers leave out or repeat.
type chatCompletion struct {
	text, refusal, reasoning strings.Builder
	reasoningField           string
	calls                    []*chatCall
	finishReason             string
	usage                    openai.CompletionUsage
}

type chatCall struct {
	index                  int64
	id, name, extraContent string
	arguments              strings.Builder
}

func (c *chatCompletion) add(chunk openai.ChatCompletionChunk) {
	if chunk.Usage.PromptTokens > 0 {
		c.usage = chunk.Usage
	}
	if len(chunk.Choices) == 0 {
		return
	}
	delta := chunk.Choices[0].Delta
	c.finishReason = cmp.Or(chunk.Choices[0].FinishReason, c.finishReason)
	c.text.WriteString(delta.Content)
	c.refusal.WriteString(delta.Refusal)
	for _, field := range []string{"reasoning_content", "reasoning"} {
		var text string
		if json.Unmarshal([]byte(delta.JSON.ExtraFields[field].Raw()), &text) == nil && text != "" {
			c.reasoningField = field
			c.reasoning.WriteString(text)
			break
		}
	}
	for _, piece := range delta.ToolCalls {
		call := c.callOf(piece)
		call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
		call.extraContent = cmp.Or(call.extraContent, piece.JSON.ExtraFields[extraContentField].Raw())
		call.arguments.WriteString(piece.Function.Arguments)
	}
}

// callOf returns the call that piece continues, or else a new one.
func (c *chatCompletion) callOf(piece openai.ChatCompletionChunkChoiceDeltaToolCall) *chatCall {
	for i := len(c.calls) - 1; i >= 0; i-- {
		if call := c.calls[i]; call.index == piece.Index {
			if call.isFollowedBy(piece) {
				break
			}
			return call
		}
	}
	c.calls = append(c.calls, &chatCall{index: piece.Index})
	return c.calls[len(c.calls)-1]
}

// isFollowedBy reports whether piece begins another call under the same index.
func (c *chatCall) isFollowedBy(piece openai.ChatCompletionChunkChoiceDeltaToolCall) bool {
	if piece.Function.Name == "" || c.name == "" {
		return false
	}
	return piece.Function.Name != c.name || piece.ID != "" && piece.ID != c.id ||
		piece.Function.Arguments != "" && json.Valid([]byte(c.arguments.String()))
}

// isWhole reports whether the server has said that the answer is over.
func (c *chatCompletion) isWhole() bool { return c.finishReason != "" && c.finishReason != "error" }

func (c *chatCompletion) answer() *pb.ModelResponse {
	cached := c.usage.PromptTokensDetails.CachedTokens
	answer := &pb.ModelResponse{Api: chatName, Usage: usageOf(c.usage.PromptTokens-cached, cached, c.usage.CompletionTokens)}
	if c.reasoning.Len() > 0 {
		data, _ := json.Marshal(chatReasoning{Field: c.reasoningField, Text: c.reasoning.String()})
		answer.Blocks = append(answer.Blocks, opaqueBlock(string(data)))
	}
	if c.text.Len() > 0 {
		answer.Blocks = append(answer.Blocks, TextBlock(c.text.String()))
	}
	for _, call := range c.calls {
		block := UseBlock(&pb.ToolUse{Id: call.id, Name: call.name, Arguments: call.arguments.String()})
		block.ProviderData = []byte(call.extraContent)
		answer.Blocks = append(answer.Blocks, block)
	}
	switch {
	case c.refusal.Len() > 0 || c.finishReason == "content_filter":
		markRefused(answer, cmp.Or(c.refusal.String(), contentFilter))
	case c.finishReason == "length":
		markCut(answer)
	}
	return answer
}
