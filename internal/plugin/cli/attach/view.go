package attach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// View implements tea.Model.
func (s *screen) View() tea.View {
	lines := slices.Concat(s.top(), s.pane.view(s.paneHeight(), s.pending()), s.bottom())
	// In a tiny window, the input box is the last to go.
	view := s.input.View(lines[max(0, len(lines)-s.height):], s.terminal.Width)
	view.AltScreen = true
	return view
}

func (s *screen) paneHeight() int { return max(0, s.height-len(s.top())-len(s.bottom())) }

func (s *screen) faint(text string) string { return s.terminal.Paint(display.Grey, text) }

func (s *screen) rule() string { return s.faint(strings.Repeat("─", s.terminal.Width)) }

func (s *screen) top() []string {
	path := s.run.Name
	if parent := s.run.Spec.Parent; parent != "" {
		path = s.faint(parent+" › ") + path
	}
	if len(s.children) == 0 {
		return []string{s.spread(path, s.faint(s.usage())), s.rule()}
	}
	return []string{s.spread(path+s.faint("  tree: ")+s.terminal.Phase(display.Badge(s.run)), s.faint(s.usage())), s.childrenBar(), s.rule()}
}

func (s *screen) usage() string {
	parts := []string{s.run.Namespace}
	if turns := s.run.Status.Usage.Turns; turns > 0 {
		parts = append(parts, fmt.Sprintf("turn %d", turns))
	}
	if tokens := display.Tokens(s.run.Status.Usage); tokens != "" {
		parts = append(parts, tokens+" tokens")
	}
	return strings.Join(parts, " · ")
}

// spread puts right at the end of the line, if there is room for it.
func (s *screen) spread(left, right string) string {
	if room := s.terminal.Width - ansi.StringWidth(left) - ansi.StringWidth(right); room >= 2 {
		return left + strings.Repeat(" ", room) + right
	}
	return left
}

// pending returns what is under way, and not in the transcript yet.
func (s *screen) pending() []string {
	switch {
	case !s.pane.reached:
		return []string{s.faint("· reading the transcript…")}
	case s.pane.inSetup && !s.phase().Done():
		return []string{s.faint("· setting up…")}
	case display.LookOf(s.phase()).Busy:
		return s.pane.draftLines()
	}
	return nil
}

func (s *screen) bottom() []string {
	return []string{s.rule(), s.status(), s.input.Line(), s.hint()}
}

func (s *screen) status() string {
	look := display.LookOf(s.phase())
	status := s.terminal.Phase(s.phase())
	if look.Busy {
		frame := s.now.UnixMilli() / spinInterval.Milliseconds() % int64(len(spinner))
		status += " " + s.terminal.Paint(look.Colour, string(spinner[frame]))
	}
	if until := display.Until(s.run, s.now); until != "" {
		status += " until " + until
	}
	if detail := display.Detail(s.run); detail != "" {
		status += s.faint(" · ") + detail
	}
	return status
}

func (s *screen) hint() string {
	switch lost := cmp.Or(s.lostCluster, s.lostGateway); {
	case s.confirming:
		return s.terminal.Paint(display.Yellow, "Cancel "+s.run.Name+" and its descendants? y/N")
	case lost != nil:
		return s.terminal.Paint(display.Red, "reconnecting: "+display.Line(lost.Error()))
	case s.notice != "":
		return s.spread(display.Line(s.notice), s.faint(s.keys()))
	}
	return s.faint(s.keys())
}

// keys names the keys that matter most now.
func (s *screen) keys() string {
	if at := s.chosenAt(); at >= 0 {
		return "enter open · esc back · " + display.LookOf(display.Phase(s.children[at])).Label + ": " + display.Detail(s.children[at])
	}
	keys := []string{"enter send"}
	if _, err := steer.PendingApproval(s.run); err == nil {
		keys = []string{"^y approve", "^n deny"}
	} else if s.run.Status.Reason == v1.ReasonQuestion {
		keys = []string{"enter answer"}
	}
	if s.run.Spec.Cancel != "" && s.phase() == v1.PhaseCancelled {
		keys = []string{"to go on: kubectl agentrun cancel --undo, then send"}
	}
	if len(s.children) > 0 {
		keys = append(keys, "tab children")
	}
	if s.pane.scrolled > 0 {
		keys = append(keys, "esc latest")
	} else if s.run.Spec.Parent != "" {
		keys = append(keys, "esc parent")
	}
	if steer.Cancellable(s.run) {
		keys = append(keys, "^x cancel run")
	}
	return strings.Join(append(keys, "^c leave"), " · ")
}
