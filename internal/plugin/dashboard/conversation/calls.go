package conversation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// telling are the arguments that say best what a call does.
var telling = []string{"command", "path", "file_path", "name", "to"}

// Argument is one argument of a call. A string's value is without its quotes.
type Argument struct{ Name, Value string }

func (c *Conversation) addCall(call *pb.ToolCall) {
	use := call.GetUse()
	item := Item{Kind: Call, Title: cmp.Or(use.GetName(), "call"), Arguments: arguments(use.GetArguments()), Open: true}
	item.Preview = preview(item.Arguments)
	if call.GetWaitForEvents() != nil {
		item.Phase = v1.PhaseWaitingForEvents
	}
	if c.openCalls == nil {
		c.openCalls = map[string]*Item{}
	}
	c.openCalls[use.GetId()] = c.begin(item)
}

func (c *Conversation) addResult(result *pb.ToolResult) {
	output := result.GetOutput()
	item, known := c.openCalls[result.GetCallId()]
	if !known && output == nil {
		return
	}
	if !known {
		// The call was never run, or lies before the entries that were read.
		item = c.begin(Item{Kind: Call, Title: "result", Preview: display.Line(output.GetText())})
	}
	delete(c.openCalls, result.GetCallId())
	c.touch(item).Open, item.Text = false, output.GetText()
	switch {
	case output.GetIsError():
		item.Phase, item.Outcome = v1.PhaseError, "failed"
	case result.GetCancel() != nil:
		item.Outcome = "ended by new input"
	case output == nil:
		item.Outcome = transcript.Render(c.last)
	}
}

func arguments(encoded string) []Argument {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(encoded), &fields) != nil && encoded != "" {
		return []Argument{{Name: "arguments", Value: encoded}}
	}
	var all []Argument
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := string(fields[name])
		// Anything but a string stays JSON.
		_ = json.Unmarshal(fields[name], &value)
		all = append(all, Argument{name, value})
	}
	return all
}

func preview(arguments []Argument) string {
	for _, name := range telling {
		if at := slices.IndexFunc(arguments, func(argument Argument) bool { return argument.Name == name }); at >= 0 {
			return display.Line(arguments[at].Value)
		}
	}
	var text string
	for _, argument := range arguments {
		text += argument.Name + ": " + display.Line(argument.Value) + " "
	}
	return display.Line(text)
}
