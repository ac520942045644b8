package attach

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// countsWidth is the room kept for saying how many children are out of sight.
const countsWidth = 12

// childrenBar shows as many children as fit, and always the chosen one.
func (s *screen) childrenBar() string {
	room := s.terminal.Width - countsWidth
	var pills []string
	first, used := 0, 0
	chosen := s.chosenAt()
	for i, child := range s.children {
		pill := s.pill(child)
		if used += ansi.StringWidth(pill); used > room && len(pills) > 0 {
			if i > chosen {
				break
			}
			pills, first, used = nil, i, ansi.StringWidth(pill)
		}
		pills = append(pills, pill)
	}
	bar := strings.Join(pills, "")
	if first > 0 {
		bar = s.faint(fmt.Sprintf("+%d ", first)) + bar
	}
	if more := len(s.children) - first - len(pills); more > 0 {
		bar += s.faint(fmt.Sprintf(" +%d", more))
	}
	return bar
}

func (s *screen) pill(child *v1.AgentRun) string {
	look := display.LookOf(display.Badge(child))
	text := s.terminal.Paint(look.Colour, look.Icon) + " " + s.labels[child.Name]
	if len(s.needs.Of(child)) > 0 && display.Badge(child) != v1.PhaseBlocked {
		text += s.terminal.Paint(display.Yellow, " ("+display.NeedsLabel+")")
	}
	if child.Name == s.chosen {
		return "[" + text + "]"
	}
	return " " + text + " "
}
