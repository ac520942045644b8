// Package model gets a model's next answer to a conversation, through the
// official SDK of one of three APIs.
package model

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Client talks to one model. It is not safe for concurrent use.
type Client interface {
	// Complete gets an answer, and waits out no failure. Unless ctx has ended, its
	// error is an *Error.
	Complete(ctx context.Context, request Request) (*pb.ModelResponse, error)
}

// Request is a conversation so far. A Client remembers by address what it has
// encoded, so a Preamble or Message must not change once it has been sent.
type Request struct {
	Preamble *Preamble
	// Messages alternate, from a user's to a user's.
	Messages []*Message
	// Wasted, if set, is told the cost of each attempt that began an answer and
	// did not finish it.
	Wasted func(*pb.Usage)
}

// Preamble is what precedes the messages.
type Preamble struct {
	System string
	Tools  []tools.Definition
}

// Message is either an Answer of the model, or Results and Texts for it.
type Message struct {
	Answer *pb.ModelResponse
	// Results answer each tool use of the previous message.
	Results []Result
	// Texts are not blank.
	Texts []string
}

func (m *Message) images() []*pb.Image {
	var images []*pb.Image
	for _, result := range m.Results {
		images = append(images, result.Images...)
	}
	return images
}

// Result answers a tool use. Its text is not blank.
type Result struct {
	UseID   string
	Text    string
	IsError bool
	Images  []*pb.Image
}

// flaggedText is for the APIs that have no field for a failed call.
func (r Result) flaggedText() string {
	if r.IsError {
		return "Error: " + r.Text
	}
	return r.Text
}

// MaxNameBytes is the longest tool name or tool-use id that every API takes.
const MaxNameBytes = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// Name returns s if every API takes it as a tool name or a tool-use id, and
// else something like it that they do take.
func Name(s string) string {
	s = notInName.ReplaceAllString(s, "_")
	if s == "" {
		return "_"
	}
	return s[:min(len(s), MaxNameBytes)]
}

// IsObject reports whether a tool use's arguments are a JSON object, or absent.
func IsObject(arguments string) bool {
	arguments = strings.TrimSpace(arguments)
	return arguments == "" || arguments[0] == '{' && json.Valid([]byte(arguments))
}

// argumentsOf returns a JSON object, since servers refuse a history with anything else.
func argumentsOf(use *pb.ToolUse) string {
	arguments := strings.TrimSpace(use.GetArguments())
	switch {
	case arguments == "":
		return "{}"
	case IsObject(arguments):
		return arguments
	default:
		wrapped, _ := json.Marshal(map[string]string{"malformed_arguments": arguments})
		return string(wrapped)
	}
}
