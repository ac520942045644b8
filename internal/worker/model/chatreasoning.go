package model

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// The fields in which compatible servers send reasoning, and want it back.
const (
	reasoningContentField = "reasoning_content"
	reasoningField        = "reasoning"
	reasoningDetailsField = "reasoning_details"
	// extraContentField is where Gemini signs an answer or a tool call.
	extraContentField = "extra_content"
	contentField      = "content"
)

// chatReasoning is an opaque block of Chat Completions: the value of one field of
// the answer, or for contentField, what stood before the answer's text.
type chatReasoning struct {
	Field string          `json:"field"`
	Text  string          `json:"text,omitempty"`
	JSON  json.RawMessage `json:"json,omitempty"`
}

func (r chatReasoning) block() *pb.ModelResponse_Block {
	data, _ := json.Marshal(r)
	return opaqueBlock(string(data))
}

// reasoningStream puts together the reasoning in the chunks of one answer.
type reasoningStream struct {
	text      strings.Builder
	textField string
	// parts is the text of Mistral's content parts of the type "thinking".
	parts        strings.Builder
	details      []*reasoningDetail
	extraContent string
}

// reasoningDetail is an item of OpenRouter's reasoning_details. Its text comes in
// pieces, and the signature that follows them holds only for the whole.
type reasoningDetail struct {
	fields    map[string]json.RawMessage
	text      strings.Builder
	textField string
}

func (s *reasoningStream) add(delta gjson.Result) {
	for _, field := range []string{reasoningContentField, reasoningField} {
		if text := delta.Get(field).Str; text != "" {
			s.textField = field
			s.text.WriteString(text)
			break
		}
	}
	for _, piece := range delta.Get(reasoningDetailsField).Array() {
		if n := len(s.details); n == 0 || !s.details[n-1].isContinuedBy(piece) {
			s.details = append(s.details, &reasoningDetail{fields: map[string]json.RawMessage{}})
		}
		s.details[len(s.details)-1].add(piece)
	}
	if extra := delta.Get(extraContentField); extra.IsObject() {
		s.extraContent = extra.Raw
	}
}

func (d *reasoningDetail) isContinuedBy(piece gjson.Result) bool {
	known := func(field string) string { return gjson.ParseBytes(d.fields[field]).String() }
	for _, field := range []string{"type", "index", "id"} {
		if next := piece.Get(field).String(); next != "" && known(field) != "" && next != known(field) {
			return false
		}
	}
	// An encrypted item comes whole, and a signature closes its text.
	return known("data") == "" && (known("signature") == "" || piece.Get("text").Str == "")
}

func (d *reasoningDetail) add(piece gjson.Result) {
	for field, value := range piece.Map() {
		switch {
		case (field == "text" || field == "summary") && value.Type == gjson.String:
			d.textField = field
			d.text.WriteString(value.Str)
		case d.fields[field] == nil || value.String() != "":
			d.fields[field] = json.RawMessage(value.Raw)
		}
	}
}

func (s *reasoningStream) blocks() []*pb.ModelResponse_Block {
	var blocks []*pb.ModelResponse_Block
	if s.text.Len() > 0 {
		blocks = append(blocks, chatReasoning{Field: s.textField, Text: s.text.String()}.block())
	}
	if s.parts.Len() > 0 {
		part, _ := json.Marshal(thinkingPart{Type: "thinking", Thinking: []textPart{{Type: "text", Text: s.parts.String()}}})
		blocks = append(blocks, chatReasoning{Field: contentField, JSON: part}.block())
	}
	if len(s.details) > 0 {
		var items []map[string]json.RawMessage
		for _, detail := range s.details {
			if detail.textField != "" {
				detail.fields[detail.textField], _ = json.Marshal(detail.text.String())
			}
			items = append(items, detail.fields)
		}
		list, _ := json.Marshal(items)
		blocks = append(blocks, chatReasoning{Field: reasoningDetailsField, JSON: list}.block())
	}
	if s.extraContent != "" {
		blocks = append(blocks, chatReasoning{Field: extraContentField, JSON: json.RawMessage(s.extraContent)}.block())
	}
	return blocks
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type thinkingPart struct {
	Type     string     `json:"type"`
	Thinking []textPart `json:"thinking"`
}

// withReasoning returns the fields that put an answer's reasoning back where it came.
func withReasoning(blocks []*pb.ModelResponse_Block, text string) map[string]any {
	fields := map[string]any{}
	for _, block := range blocks {
		var reasoning chatReasoning
		switch {
		case !IsOpaque(block) || json.Unmarshal(block.GetOpaque(), &reasoning) != nil:
		case reasoning.Field == contentField && reasoning.JSON == nil:
			fields[contentField] = reasoning.Text + text
		case reasoning.Field == contentField:
			parts := []json.RawMessage{reasoning.JSON}
			if text != "" {
				part, _ := json.Marshal(textPart{Type: "text", Text: text})
				parts = append(parts, part)
			}
			fields[contentField] = parts
		case reasoning.JSON != nil:
			fields[reasoning.Field] = reasoning.JSON
		default:
			fields[reasoning.Field] = reasoning.Text
		}
	}
	return fields
}
