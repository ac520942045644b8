package attach

import (
	"reflect"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

func (s *screen) press(key tea.KeyPressMsg) (next tea.Cmd) {
	confirming := s.confirming
	s.confirming, s.notice = false, ""
	switch {
	case s.input.Leaves(key):
		return tea.Quit
	case confirming && strings.EqualFold(key.String(), "y"):
		return s.link.cancel(s.run)
	case confirming:
		return nil
	}
	switch key.String() {
	case "enter":
		return s.enter()
	case "esc":
		return s.back()
	case "tab":
		s.choose(1)
	case "shift+tab":
		s.choose(-1)
	case "ctrl+y":
		return s.decide(v1.Approve)
	case "ctrl+n":
		return s.decide(v1.Deny)
	case "ctrl+x":
		s.confirming = steer.Cancellable(s.run)
	case "ctrl+o":
		s.pane.restyle(s.terminal, !s.pane.unfolded)
	case "up":
		return s.scroll(1)
	case "down":
		return s.scroll(-1)
	case "pgup":
		return s.scroll(s.paneHeight() - 1)
	case "pgdown":
		return s.scroll(1 - s.paneHeight())
	default:
		s.chosen = ""
		next = s.input.Update(key)
	}
	return next
}

func (s *screen) enter() tea.Cmd {
	if at := s.chosenAt(); at >= 0 {
		s.show(s.children[at])
		return nil
	}
	if s.input.Text() == "" || s.overtaken() {
		return nil
	}
	return s.send(steer.Message(s.run, s.takeInput()))
}

func (s *screen) decide(decision v1.Decision) tea.Cmd {
	call, err := steer.PendingApproval(s.run)
	if err != nil {
		s.notice = err.Error()
		return nil
	}
	if s.overtaken() {
		return nil
	}
	return s.send(steer.Decision(s.run, call.ID, decision, s.takeInput()))
}

func (s *screen) takeInput() string {
	defer s.input.Set("")
	return s.input.Text()
}

func (s *screen) send(message *v1.AgentMessage) tea.Cmd {
	if last := s.unconfirmed; last != nil && last.Spec.Text == message.Spec.Text && reflect.DeepEqual(last.Spec.Approval, message.Spec.Approval) {
		// Under the same name, it arrives only once.
		message = last
	}
	s.notice, s.pane.scrolled, s.unconfirmed = "sending", 0, nil
	return s.link.send(s.run, message)
}

func (s *screen) back() tea.Cmd {
	switch {
	case s.chosen != "":
		s.chosen = ""
	case s.pane.scrolled > 0:
		s.pane.scrolled = 0
	case s.run.Spec.Parent != "":
		return s.link.parent(s.run)
	}
	return nil
}

func (s *screen) chosenAt() int {
	return slices.IndexFunc(s.children, func(child *v1.AgentRun) bool { return child.Name == s.chosen })
}

func (s *screen) choose(step int) {
	if count := len(s.children); count > 0 {
		s.chosen = s.children[(max(s.chosenAt()+step, -1)+count)%count].Name
	}
}

func (s *screen) scroll(lines int) tea.Cmd {
	if nearTop := s.pane.scroll(lines, s.paneHeight()); !nearTop || s.paging || s.pane.unread == 0 {
		return nil
	}
	s.paging = true
	return s.link.earlier(s.run, s.pane.unread+1)
}
