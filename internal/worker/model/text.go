package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// A server without the right parser for its model leaves the model's reasoning and
// tool calls in the answer's text. These are the forms that open models write them in.
var (
	openedThought = regexp.MustCompile(`(?s)\A\s*<(?:think|thought)>.*?(?:</(?:think|thought)>\s*|\z)`)
	// Some chat templates write the opening tag themselves.
	closedThought = regexp.MustCompile(`(?s)\A(?:.*?\n)?</think>\s*`)

	callMarker = regexp.MustCompile(`<(?:\w+:)?(?:tool_call|function_call)s?>|<function=|<invoke name=|\[TOOL_CALLS\]|` +
		`<[|｜](?:tool[_▁]call|python_tag|DSML)|to=functions\.`)
	quotedCode = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	lastFence  = regexp.MustCompile("(?s)```\\w*\n((?:[^`]|`[^`])*)```\\z")
	pythonCall = regexp.MustCompile(`(?s)\A\[?(\w+)\((?:\w+\s*=.*)?\)\]?\z`)
)

// splitThought parts the reasoning at a text's start, with its tags, from the rest.
func splitThought(text string) (thought, rest string) {
	thought = openedThought.FindString(text)
	if thought == "" && strings.Contains(text, "</think>") && !strings.Contains(text, "<think>") {
		thought = closedThought.FindString(text)
	}
	return thought, text[len(thought):]
}

func withoutThought(text string) string {
	_, rest := splitThought(text)
	return rest
}

// markUnparsedCall marks an answer that calls no tool, but whose text means to.
func markUnparsedCall(answer *pb.ModelResponse, offered []tools.Definition) {
	var text strings.Builder
	for _, block := range answer.GetBlocks() {
		if block.GetToolUse() != nil {
			return
		}
		text.WriteString(block.GetText())
	}
	if len(offered) > 0 && answer.GetStop() == pb.ModelResponse_STOP_UNSPECIFIED && isCall(strings.TrimSpace(text.String()), offered) {
		answer.Stop = pb.ModelResponse_STOP_UNPARSED_CALL
	}
}

// isCall passes over a text that only talks about calls, which quotes them as code
// within its sentences.
func isCall(text string, offered []tools.Definition) bool {
	prose := quotedCode.ReplaceAllString(text, "code")
	if at := callMarker.FindStringIndex(prose); at != nil {
		namesTool := slices.ContainsFunc(offered, func(tool tools.Definition) bool { return strings.Contains(prose[at[1]:], tool.Name) })
		if namesTool || at[0] == 0 || prose[at[0]-1] == '\n' {
			return true
		}
	}
	last := text
	if fence := lastFence.FindStringSubmatch(text); fence != nil {
		last = strings.TrimSpace(fence[1])
		if at := callMarker.FindStringIndex(last); at != nil && at[0] == 0 {
			return true
		}
	} else if i := strings.Index(text, "\n{"); i >= 0 && !gjson.Valid(text) {
		last = text[i+1:]
	}
	name := calledName(last)
	return slices.ContainsFunc(offered, func(tool tools.Definition) bool { return tool.Name == name })
}

// calledName returns the name in a call that is written in JSON or Python, or nothing.
func calledName(text string) string {
	if match := pythonCall.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return ""
	}
	for _, path := range []string{"@this", "0", "function", "tool_call", "tool_calls.0", "tool_calls.0.function"} {
		if call := gjson.Get(text, path); call.Get("arguments").Exists() || call.Get("parameters").Exists() {
			return call.Get("name").Str
		}
	}
	return ""
}
