//go:build unix

package local

import (
	"cmp"
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/inputbox"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// draftLines is how much of the model's unfinished text is shown.
const draftLines = 6

// screen is the chat in a terminal. The conversation goes into the terminal's own
// history, and only the input box and what is around it are redrawn.
type screen struct {
	*chat
	input *inputbox.Box
	// notice says what was wrong with the last line.
	notice string
	// asked is set once the user wants to leave.
	asked *request
}

type sessionChanged struct{}

func runScreen(ctx context.Context, c *chat, streams genericiooptions.IOStreams) (*request, error) {
	s := &screen{chat: c, input: inputbox.New()}
	_, err := tea.NewProgram(s, tea.WithContext(ctx), tea.WithInput(streams.In), tea.WithOutput(streams.Out)).Run()
	return s.asked, cmp.Or(ctx.Err(), err)
}

// Init implements tea.Model.
func (s *screen) Init() tea.Cmd { return func() tea.Msg { return sessionChanged{} } }

// Update implements tea.Model.
func (s *screen) Update(message tea.Msg) (_ tea.Model, next tea.Cmd) {
	switch message := message.(type) {
	case sessionChanged:
		next = s.catchUp()
	case tea.WindowSizeMsg:
		s.terminal.Width = message.Width
		next = s.input.Update(message)
	case tea.KeyPressMsg:
		next = s.press(message)
	default:
		next = s.input.Update(message)
	}
	if s.asked != nil {
		return s, tea.Quit
	}
	return s, next
}

func (s *screen) catchUp() tea.Cmd {
	lines, changed := s.news()
	var steps []tea.Cmd
	// One line at a time, since a block taller than the window would push the input box into the history.
	for line := range strings.Lines(ansi.Wrap(strings.Join(lines, "\n"), s.terminal.Width-1, "")) {
		steps = append(steps, tea.Println(cmp.Or(strings.TrimSuffix(line, "\n"), " ")))
	}
	return tea.Sequence(append(steps, func() tea.Msg {
		<-changed
		return sessionChanged{}
	})...)
}

func (s *screen) press(key tea.KeyPressMsg) (next tea.Cmd) {
	s.notice = ""
	switch name := key.String(); {
	case s.input.Leaves(key):
		s.asked = &request{}
	case name == "esc":
		s.session.Interrupt()
	case name == "enter":
		var err error
		if s.asked, err = s.hear(s.input.Text()); err != nil {
			s.notice = err.Error()
		} else {
			s.input.Set("")
		}
	default:
		next = s.input.Update(key)
	}
	return next
}

// View implements tea.Model.
func (s *screen) View() tea.View {
	if s.asked != nil {
		return tea.NewView("")
	}
	width := s.terminal.Width
	below := s.terminal.Paint(display.Grey, footer(s.view))
	if s.notice != "" {
		below = s.terminal.Paint(display.Red, s.notice)
	}
	return s.input.View(append(s.progress(), s.terminal.Paint(display.Grey, strings.Repeat("─", width)), s.input.Line(), below), width)
}

// progress shows what a working agent is writing, or else what it is at.
func (s *screen) progress() []string {
	view := s.view
	switch {
	case !view.Working:
		return nil
	case len(view.Entries) > 0 && display.Current(view.Draft, view.Entries[len(view.Entries)-1]):
		lines := strings.Split(ansi.Wrap(plaintext.Printable(view.Draft.GetText()), s.terminal.Width, ""), "\n")
		return lines[max(0, len(lines)-draftLines):]
	}
	return []string{s.terminal.Paint(display.Magenta, display.Line(cmp.Or(view.Activity, "working")+"…"))}
}
