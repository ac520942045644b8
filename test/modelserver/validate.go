package modelserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// validate checks the rules that hold in every API, and names each result's tool.
func (r *Request) validate() error {
	switch {
	case !utf8.Valid(r.Body):
		return errors.New("the body is not valid UTF-8")
	case len(r.Messages) == 0 || r.Messages[0].Role != User || r.Last().Role != User:
		return errors.New("the conversation must start and end with a user message")
	}
	if err := validateTools(r.Tools); err != nil {
		return err
	}
	var open []ToolCall
	ids := map[string]bool{}
	for i, message := range r.Messages {
		err := errors.Join(validateTexts(message.Texts), r.validateCalls(message.Calls, ids), matchResults(open, message.Results))
		if err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		open = message.Calls
	}
	return nil
}

func validateTools(tools []Tool) error {
	names := map[string]bool{}
	for _, tool := range tools {
		var schema struct{ Type string }
		if !validName.MatchString(tool.Name) || names[tool.Name] {
			return fmt.Errorf("tools: the name %q is invalid or not unique", tool.Name)
		}
		if json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" {
			return fmt.Errorf("tools: the schema of %s must be of type object", tool.Name)
		}
		names[tool.Name] = true
	}
	return nil
}

func validateTexts(texts []string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return errors.New("text content blocks must contain non-whitespace text")
	}
	return nil
}

func (r *Request) validateCalls(calls []ToolCall, ids map[string]bool) error {
	for _, call := range calls {
		switch {
		// A server that writes ids in a form of its own takes those, and only those, back.
		case !validName.MatchString(call.ID) && !r.issued(call.ID), validName.MatchString(call.ID) && ids[call.ID]:
			return fmt.Errorf("the tool call id %q is invalid or not unique", call.ID)
		case !validName.MatchString(call.Name):
			return fmt.Errorf("the tool name %q is invalid", call.Name)
		case !json.Valid([]byte(call.Arguments)) || !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{"):
			return fmt.Errorf("the arguments of %s must be a JSON object", call.ID)
		}
		ids[call.ID] = true
	}
	return nil
}

func matchResults(calls []ToolCall, results []ToolResult) error {
	open := slices.Clone(calls)
	for i, result := range results {
		j := slices.IndexFunc(open, func(call ToolCall) bool { return call.ID == result.CallID })
		if j < 0 {
			return fmt.Errorf("the result for %q answers no open call of the previous message", result.CallID)
		}
		results[i].Tool = open[j].Name
		open = slices.Delete(open, j, j+1)
	}
	if len(open) > 0 {
		return fmt.Errorf("the tool call %s has no result directly after it", open[0].ID)
	}
	return nil
}

// addResult adds a result to the last user message, which must have no text yet.
func (r *Request) addResult(result ToolResult) error {
	message := r.from(User)
	if len(message.Texts) > 0 {
		return fmt.Errorf("the result for %s must come before any text", result.CallID)
	}
	message.Results = append(message.Results, result)
	return nil
}
