package acp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxOutputBytes is how much of a tool's output the transcript keeps.
	maxOutputBytes  = 48 << 10
	maxPrintedBytes = 4 << 20
)

// toolCall is what the agent has said so far of one of its calls.
type toolCall struct {
	name, title         string
	kind                protocol.ToolKind
	status              protocol.ToolCallStatus
	rawInput, rawOutput json.RawMessage
	content             []protocol.ToolCallContent
	locations           []protocol.ToolCallLocation
	// printed is a command's output, from an agent that streams it.
	printed []byte

	// served is set once the call is known to be of the worker's MCP server.
	served bool
	// asked is set once the agent has asked for permission.
	asked bool
	// use is set once the call is in the transcript, and settled once its result is.
	use     *pb.ToolUse
	settled bool
}

func (t *turn) track(update protocol.ToolCallUpdate) *toolCall {
	call := cmp.Or(t.running.calls[update.ToolCallId], &toolCall{})
	t.running.calls[update.ToolCallId] = call
	if id := string(update.ToolCallId); t.preset.NameInID {
		call.name, _, _ = strings.Cut(id, "__")
		// The names of MCP servers' tools hold the separator too.
		call.served = slices.ContainsFunc(t.toolbox.definitions, func(tool tools.Definition) bool {
			return strings.HasPrefix(id, "mcp_"+toolserver.Name+"_"+tool.Name+"__")
		})
	}
	patch(&call.name, update.Name)
	patch(&call.title, update.Title)
	patch(&call.kind, update.Kind)
	patch(&call.status, update.Status)
	// OpenCode's request for permission may come with an empty input.
	if input, _ := update.RawInput.Value(); hasFields(input) {
		call.rawInput = input
	}
	patch(&call.locations, update.Locations)
	patch(&call.rawOutput, update.RawOutput)
	patch(&call.content, update.Content)
	meta, _ := update.Meta.Value()
	for _, key := range []string{"terminal_output", "terminal_output_delta"} {
		if output, _ := decode[struct{ Data string }](meta[key]); len(call.printed) < maxPrintedBytes {
			call.printed = append(call.printed, output.Data...)
		}
	}
	return call
}

func patch[T any](field *T, change protocol.Patch[T]) {
	if value, ok := change.Value(); ok {
		*field = value
	}
}

// servedName matches the ways in which agents name a tool of the worker's server.
var servedName = regexp.MustCompile(`^(?:mcp[_.]+)?` + toolserver.Name + `[_./]+([-\w]+)$`)

// isServed reports whether a call will reach the worker over MCP, and be recorded
// and approved there.
func (t *turn) isServed(call *toolCall) bool {
	name := call.name
	// A command's title is the command, which may look like anything.
	if name == "" && call.kind != protocol.ToolKindExecute {
		name = call.title
	}
	// Codex gives its MCP calls a command's kind, and this title and input.
	if input, _ := decode[struct{ Server, Tool string }](call.rawInput); call.title == input.Server+": "+input.Tool {
		name = input.Server + "/" + input.Tool
	}
	if match := servedName.FindStringSubmatch(name); match != nil && t.toolbox.has(match[1]) {
		call.served = true
	}
	return call.served
}

// nameOf returns the built-in agent's name for the same work, if there is one.
func (t *turn) nameOf(call *toolCall) string {
	if name, ok := t.preset.Tools[call.name]; ok {
		return name
	}
	switch call.kind {
	case protocol.ToolKindExecute:
		return preset.Shell
	case protocol.ToolKindRead, protocol.ToolKindSearch:
		return preset.ReadFile
	case protocol.ToolKindEdit, protocol.ToolKindDelete, protocol.ToolKindMove:
		return preset.EditFile
	case protocol.ToolKindFetch:
		return preset.WebFetch
	case protocol.ToolKindThink, protocol.ToolKindSwitchMode, protocol.ToolKindOther:
	}
	return model.Name(cmp.Or(call.name, call.title, "tool"))
}

func (t *turn) useOf(call *toolCall) *pb.ToolUse {
	use := &pb.ToolUse{Id: newID("call"), Name: t.nameOf(call), Arguments: call.arguments()}
	if read := t.preset.ShellArguments; read != nil && use.GetName() == preset.Shell && !hasFields(call.rawInput) {
		use.Arguments = cmp.Or(read(call.title, call.text()), use.GetArguments())
	}
	return use
}

func hasFields(object json.RawMessage) bool {
	fields, _ := decode[map[string]json.RawMessage](object)
	return len(fields) > 0
}

// arguments are the model's own if the agent shows them, and else what it does show.
func (c *toolCall) arguments() string {
	if hasFields(c.rawInput) {
		return string(c.rawInput)
	}
	type change struct {
		Path string  `json:"path"`
		Old  *string `json:"old,omitempty"`
		New  string  `json:"new"`
	}
	shown := struct {
		Title     string                      `json:"title"`
		Locations []protocol.ToolCallLocation `json:"locations,omitempty"`
		Changes   []change                    `json:"changes,omitempty"`
	}{Title: c.title, Locations: c.locations}
	for _, content := range c.content {
		if diff := content.Diff; diff != nil {
			shown.Changes = append(shown.Changes, change{diff.Path, diff.OldText, diff.NewText})
		}
	}
	return plaintext.JSON(shown)
}

// text is the call's content in words: details before it runs, and its output after.
func (c *toolCall) text() string {
	var parts []string
	for _, content := range c.content {
		switch {
		case content.Content != nil && content.Content.Content.Text != nil:
			parts = append(parts, content.Content.Content.Text.Text)
		case content.Diff != nil:
			parts = append(parts, "Changed "+content.Diff.Path)
		}
	}
	return strings.Join(parts, "\n")
}

// output masks before it cuts, so that no part of a secret is left.
func (c *toolCall) output(masker *secret.Masker) *pb.ToolOutput {
	text := cmp.Or(c.text(), string(c.printed))
	if text == "" {
		plain, _ := decode[string](c.rawOutput)
		text = cmp.Or(plain, masker.JSON(string(c.rawOutput)))
	}
	return &pb.ToolOutput{Text: plaintext.Shorten(masker.Mask(text), maxOutputBytes), IsError: c.status == protocol.ToolCallStatusFailed}
}
