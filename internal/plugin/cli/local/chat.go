//go:build unix

package local

import (
	"strings"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/plugin/laptop"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxToolBytes is how much of a tool's call or result is shown. A request for approval is shown whole.
const maxToolBytes = 600

// chat is what the screen and a pipe have in common.
type chat struct {
	session  *laptop.Session
	terminal output.Terminal
	// view is the latest that was shown. A decision is on the call that the user saw.
	view laptop.View
}

// request ends a chat, with a handoff or without.
type request struct {
	handoff bool
	prompt  string
}

// parse returns what a line asks of the chat itself, or nil if it is for the agent.
func parse(line string) *request {
	if prompt, ok := strings.CutPrefix(line, "&"); ok {
		return &request{handoff: true, prompt: strings.TrimSpace(prompt)}
	}
	switch words := strings.Fields(line); {
	case len(words) == 0:
	case words[0] == "/handoff":
		return &request{handoff: true, prompt: strings.TrimSpace(strings.TrimPrefix(line, words[0]))}
	case line == "/exit", line == "/quit":
		return &request{}
	}
	return nil
}

// hear takes a line that the user has typed.
func (c *chat) hear(line string) (*request, error) {
	line, err := input.Read(strings.NewReader(line))
	if err != nil || line == "" {
		return nil, err
	}
	if asked := parse(line); asked != nil {
		if view, _ := c.session.View(); asked.handoff && !view.HasExchange {
			return nil, agentrun.ErrNoExchange
		}
		return asked, nil
	}
	call := c.view.Approval
	if call == nil {
		c.session.Say(line)
		return nil, nil
	}
	switch c.view.Approval = nil; strings.ToLower(line) {
	case "y", "yes":
		c.session.Decide(call.GetId(), true, "")
	case "n", "no":
		c.session.Decide(call.GetId(), false, "")
	default:
		c.session.Decide(call.GetId(), false, line)
	}
	return nil, nil
}

// news returns the lines to print since the last call, and a channel that closes when there may be more.
func (c *chat) news() ([]string, <-chan struct{}) {
	view, changed := c.session.View()
	var lines []string
	for _, entry := range view.Entries[len(c.view.Entries):] {
		if text := c.render(entry); text != "" {
			lines = append(lines, text)
		}
	}
	c.view = view
	return lines, changed
}

// render leaves out what only a pod's log is for.
func (c *chat) render(entry *pb.Entry) string {
	text, ending := transcript.Render(entry), entry.GetTurnEnded()
	switch said := entry.GetInput(); {
	case said != nil && said.GetApproval() == nil:
		return "\n" + c.terminal.Paint(display.Blue, "> "+plaintext.Printable(said.GetText()))
	case entry.GetModelResponse() != nil:
		return strings.TrimPrefix(text, "agent: ")
	case entry.GetToolCall() != nil:
		use := entry.GetToolCall().GetUse()
		return c.terminal.Paint(display.Grey, "call "+plaintext.Shorten(readable(use.GetName()+" "+use.GetArguments()), maxToolBytes))
	case entry.GetToolResult() != nil:
		return c.terminal.Paint(display.Grey, plaintext.Shorten(text, maxToolBytes))
	case ending.GetApprovalRequest() != nil:
		return c.terminal.Paint(display.Yellow, "Allow this? "+readable(ending.GetApprovalRequest().GetText()))
	case ending.GetQuestion() != nil:
		return c.terminal.Paint(display.Yellow, plaintext.Printable(ending.GetQuestion().GetText()))
	case ending.GetFinished() != nil:
		return plaintext.Printable(ending.GetFinished().GetSummary())
	case ending.GetFailure() != nil:
		return c.terminal.Paint(display.Red, plaintext.Printable(ending.GetFailure().GetMessage()))
	}
	return ""
}

// readable shows a call as it will run, and a plain command on one line.
func readable(call string) string {
	request := transcript.ParseApproval(call)
	if len(request.Arguments) == 1 && request.Arguments[0].Name == "command" && !request.HasLines() {
		return plaintext.Exact(request.Tool + ": " + request.Arguments[0].Value)
	}
	return request.String()
}

// footer says what the user can do now.
func footer(view laptop.View) string {
	var offers []string
	switch {
	case view.Approval != nil:
		offers = append(offers, "y allows, n or a reason denies")
	case view.Working:
		offers = append(offers, "Esc stops")
	}
	if view.HasExchange {
		offers = append(offers, "& or /handoff continues in the cluster")
	}
	if view.Approval == nil {
		offers = append(offers, "/exit leaves")
	}
	return strings.Join(offers, " · ")
}
