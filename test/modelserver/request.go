package modelserver

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Request is a model request, in the same form for every API.
type Request struct {
	// Number counts the model's requests from 1.
	Number int
	// Time is when the headers had arrived, before any parsing.
	Time     time.Time
	API      API
	Model    string
	System   string
	Tools    []Tool
	Messages []Message

	// The request as it was on the wire.
	Path       string
	Header     http.Header
	Body       []byte
	RemoteAddr string

	ctx context.Context
	// issued reports whether this server gave a call the id, in this API.
	issued func(id string) bool
	// namespaces holds the namespace, in Responses, of each tool whose name starts with one.
	namespaces map[string]string
}

// Tool is a tool that the model may call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Role says who a message is from.
type Role string

// The roles alternate, starting and ending with User.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is all that one side said before the other spoke again.
type Message struct {
	Role  Role
	Texts []string
	// Results are in user messages only.
	Results []ToolResult
	// Images holds the base64 of each image in a user message or in its results.
	Images []string
	// Thinking and Calls are in assistant messages only.
	Thinking []string
	Calls    []ToolCall
}

// ToolCall is a model's call of a tool.
type ToolCall struct {
	ID   string
	Name string
	// Arguments is JSON, unless a script means it to be malformed.
	Arguments string
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID string
	// Tool is the name of the tool that was called.
	Tool    string
	Text    string
	IsError bool
}

// errorPrefix marks a failed call in the OpenAI formats, which have no flag for it.
const errorPrefix = "Error: "

func openAIResult(callID, output string) ToolResult {
	text, isError := strings.CutPrefix(output, errorPrefix)
	return ToolResult{CallID: callID, Text: text, IsError: isError}
}

// Context ends when the client gives the request up.
func (r *Request) Context() context.Context { return r.ctx }

// Step is how many answers of the model the conversation holds.
func (r *Request) Step() int { return len(r.Messages) / 2 }

// Prompt is the conversation's first text.
func (r *Request) Prompt() string { return r.Messages[0].Texts[0] }

// Last is what is new since the model's last answer.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// HasTool reports whether the model may call the named tool.
func (r *Request) HasTool(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool Tool) bool { return tool.Name == name })
}

// Text is the message's results and texts, one after another.
func (m Message) Text() string {
	var parts []string
	for _, result := range m.Results {
		parts = append(parts, result.Text)
	}
	return strings.Join(append(parts, m.Texts...), "\n")
}

// from returns the last message, after adding one if that is the other role's.
func (r *Request) from(role Role) *Message {
	if len(r.Messages) == 0 || r.Last().Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

// tokens is a rough count of what the request holds.
func (r *Request) tokens() int { return len(r.Body) / 4 }
