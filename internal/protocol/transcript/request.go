package transcript

import (
	"encoding/json"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// replacements are the pairs of arguments in which agents' editing tools take the old text and the new.
var replacements = map[string]string{"old_text": "new_text", "old_string": "new_string", "oldString": "newString"}

// telling are the arguments that say best what a call does.
var telling = []string{"command", "path", "file_path", "name", "to"}

// Request is a tool call as a person should read it. Its texts are the agent's, and not yet safe to show.
type Request struct {
	Tool      string
	Arguments []Argument
}

// Argument is one argument of a call. A string's value is without its quotes and escapes.
type Argument struct {
	Name, Value string
	// Diff is set if the value is an edit, whose lines each begin with a space, - or +.
	Diff bool
}

// ParseApproval reads the text of a request for approval: a tool's name, a space and its arguments.
func ParseApproval(text string) Request {
	tool, arguments, _ := strings.Cut(text, " ")
	if tool == tools.Push {
		// The worker has put these into words already.
		return Request{Tool: tool, Arguments: []Argument{{Name: "changes", Value: arguments}}}
	}
	return ParseRequest(tool, arguments)
}

// ParseRequest keeps every argument, in order and even if its name is repeated, so
// that whoever approves the call sees all of it. Malformed JSON is shown as it is.
func ParseRequest(tool, encoded string) Request {
	request := Request{Tool: tool}
	decoder := json.NewDecoder(strings.NewReader(encoded))
	if opening, _ := decoder.Token(); opening != json.Delim('{') || !json.Valid([]byte(encoded)) {
		if encoded != "" {
			request.Arguments = []Argument{{Name: "arguments", Value: encoded}}
		}
		return request
	}
	// The JSON is valid, so reading it cannot fail.
	for decoder.More() {
		name, _ := decoder.Token()
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		argument := Argument{Name: name.(string), Value: string(raw)}
		// Anything but a string stays JSON.
		_ = json.Unmarshal(raw, &argument.Value)
		request.Arguments = append(request.Arguments, argument)
	}
	for before, after := range replacements {
		if i, j := request.index(before), request.index(after); i >= 0 && j >= 0 {
			request.Arguments[i] = Argument{Name: "change", Value: difference(request.Arguments[i].Value, request.Arguments[j].Value), Diff: true}
			request.Arguments = slices.Delete(request.Arguments, j, j+1)
		}
	}
	return request
}

func (r Request) index(name string) int {
	return slices.IndexFunc(r.Arguments, func(argument Argument) bool { return argument.Name == name })
}

// difference marks the lines between the texts' common start and their common end.
func difference(before, after string) string {
	removed, added := strings.Split(before, "\n"), strings.Split(after, "\n")
	var start, end []string
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		start, removed, added = append(start, removed[0]), removed[1:], added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		end, removed, added = append(end, removed[len(removed)-1]), removed[:len(removed)-1], added[:len(added)-1]
	}
	slices.Reverse(end)
	var lines []string
	for i, part := range [][]string{start, removed, added, end} {
		for _, line := range part {
			lines = append(lines, " -+ "[i:i+1]+line)
		}
	}
	return strings.Join(lines, "\n")
}

// String is the whole call, safe for a terminal. A value's lines are indented
// further than any name, so that none can pass for another argument.
func (r Request) String() string {
	oneLine := func(text string) string { return strings.ReplaceAll(plaintext.Exact(text), "\n", `\n`) }
	var out strings.Builder
	out.WriteString(oneLine(r.Tool))
	for _, argument := range r.Arguments {
		value := " " + plaintext.Exact(argument.Value)
		if strings.Contains(value, "\n") {
			value = strings.ReplaceAll("\n"+value[1:], "\n", "\n    ")
		}
		out.WriteString("\n  " + oneLine(argument.Name) + ":" + value)
	}
	return out.String()
}

// Gist is what says best what the call does, with a mark for each line break.
func (r Request) Gist() string {
	marked := func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ⏎ ") }
	for _, name := range telling {
		if at := r.index(name); at >= 0 {
			return marked(r.Arguments[at].Value)
		}
	}
	var all []string
	for _, argument := range r.Arguments {
		all = append(all, argument.Name+": "+marked(argument.Value))
	}
	return strings.Join(all, " ")
}

// HasLines reports whether the call's JSON would hide line breaks in escapes.
func (r Request) HasLines() bool {
	return slices.ContainsFunc(r.Arguments, func(argument Argument) bool { return strings.Contains(argument.Value, "\n") })
}
