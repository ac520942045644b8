package tracing

import (
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxTextBytes keeps a full batch of spans within the 4 MiB that a collector takes.
const maxTextBytes = 2 << 10

// content is whether the administrator has asked for what was said. All such text
// reaches a span through its methods.
type content bool

type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

func (c content) text(key attribute.Key, text string) []attribute.KeyValue {
	if !c || text == "" {
		return nil
	}
	return []attribute.KeyValue{key.String(plaintext.Shorten(text, maxTextBytes))}
}

func (c content) inputs(texts []string) []attribute.KeyValue {
	return c.messages(semconv.GenAIInputMessagesKey, message{Role: "user"}, texts)
}

func (c content) answer(response *pb.ModelResponse) []attribute.KeyValue {
	var texts []string
	for _, block := range response.GetBlocks() {
		texts = append(texts, block.GetText())
	}
	return c.messages(semconv.GenAIOutputMessagesKey, message{Role: "assistant", FinishReason: finishReason(response)}, texts)
}

func (c content) messages(key attribute.Key, said message, texts []string) []attribute.KeyValue {
	if !c {
		return nil
	}
	text := strings.TrimSpace(strings.Join(texts, "\n\n"))
	if text == "" {
		return nil
	}
	said.Parts = []part{{Type: "text", Content: plaintext.Shorten(text, maxTextBytes)}}
	// Strings always encode.
	encoded, _ := json.Marshal([]message{said})
	return []attribute.KeyValue{key.String(string(encoded))}
}
