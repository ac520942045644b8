// Package inputbox is the line in which a person writes to an agent.
package inputbox

import (
	"fmt"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// Box holds one line. A paste of several stands in it as a label, so that it keeps its breaks and tabs.
type Box struct {
	line textinput.Model
	// pastes holds each label and then its text.
	pastes []string
}

// New returns an empty box that has the focus.
func New() *Box {
	b := &Box{line: textinput.New()}
	b.line.SetStyles(textinput.Styles{Cursor: textinput.CursorStyle{Shape: tea.CursorBar}})
	b.line.SetVirtualCursor(false)
	// It reads the clipboard by starting other programs. The terminal's own paste works.
	b.line.KeyMap.Paste.SetEnabled(false)
	b.line.Focus()
	return b
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Update takes a key, a paste or the window's size.
func (b *Box) Update(message tea.Msg) (next tea.Cmd) {
	switch typed := message.(type) {
	case tea.WindowSizeMsg:
		b.line.SetWidth(max(1, typed.Width-len(b.line.Prompt)-1))
	case tea.PasteMsg:
		if text := lineEndings.Replace(typed.Content); strings.ContainsAny(text, "\n\t") {
			label := fmt.Sprintf("[paste %d, to line %d]", len(b.pastes)/2+1, strings.Count(strings.TrimRight(text, "\n"), "\n")+1)
			b.pastes, message = append(b.pastes, label, text), tea.PasteMsg{Content: label}
		}
	}
	b.line, next = b.line.Update(message)
	return next
}

// Text returns what the box holds, without the white space around it.
func (b *Box) Text() string {
	return strings.TrimSpace(strings.NewReplacer(b.pastes...).Replace(b.line.Value()))
}

// Set replaces what the box holds.
func (b *Box) Set(text string) {
	b.line.Reset()
	b.pastes = nil
	b.Update(tea.PasteMsg{Content: text})
}

// Leaves reports whether a key ends the program, as it would end a shell.
func (b *Box) Leaves(key tea.KeyPressMsg) bool {
	return key.String() == "ctrl+c" || key.String() == "ctrl+d" && b.line.Value() == ""
}

// Line is the box as it is shown.
func (b *Box) Line() string { return b.line.View() }

// View cuts lines to a width, and puts the cursor into the box, which is the last line but one.
func (b *Box) View(lines []string, width int) tea.View {
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	if view.Cursor = b.line.Cursor(); view.Cursor != nil {
		view.Cursor.Y = max(0, len(lines)-2)
	}
	return view
}
