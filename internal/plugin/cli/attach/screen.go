package attach

import (
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/inputbox"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

const spinInterval = 125 * time.Millisecond

// screen is the live view's state.
type screen struct {
	link     link
	terminal output.Terminal
	height   int
	now      time.Time
	input    *inputbox.Box
	// err ends the view.
	err error

	visit
}

// visit is what belongs to the run that is shown.
type visit struct {
	run      *v1.AgentRun
	children []*v1.AgentRun
	// needs and labels are the children's.
	needs  display.Needs
	labels map[string]string
	// chosen names the child that Enter opens.
	chosen string
	pane   pane
	// paging is set while earlier entries are being read.
	paging bool
	// confirming is set while a cancel waits for its yes.
	confirming bool
	// notice says how the last action went.
	notice string
	// unconfirmed is the last message, if the cluster did not say whether it has it.
	unconfirmed *v1.AgentMessage
	// answering is the id of what the run was blocked on when the typing began.
	answering                string
	lostCluster, lostGateway error
}

type tick time.Time

func newScreen(link link, run *v1.AgentRun, terminal output.Terminal) *screen {
	return &screen{link: link, terminal: terminal, now: time.Now(), input: inputbox.New(), visit: visit{run: run}}
}

func (s *screen) phase() v1.Phase { return display.Phase(s.run) }

func (s *screen) show(run *v1.AgentRun) {
	s.visit = visit{run: run, pane: pane{terminal: s.terminal}}
	s.link.follow(run)
}

// setFamily takes in runs among which are all descendants of the one that is shown.
func (s *screen) setFamily(runs []*v1.AgentRun) {
	s.needs, s.children = display.NeedsAmong(runs), nil
	var names []string
	for _, run := range runs {
		if run.Spec.Parent == s.run.Name {
			s.children, names = append(s.children, run), append(names, run.Name)
		}
	}
	slices.SortFunc(s.children, s.needs.CompareChildren)
	s.labels = display.Labels(s.run.Name, names)
}

// Init implements tea.Model.
func (s *screen) Init() tea.Cmd {
	s.show(s.run)
	return nextTick(spinInterval)
}

func nextTick(after time.Duration) tea.Cmd {
	return tea.Every(after, func(now time.Time) tea.Msg { return tick(now) })
}

// Update implements tea.Model.
func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch message := message.(type) {
	case news:
		if message.run == s.run.UID {
			message.apply(s)
		}
	case tick:
		// At rest only the countdown moves.
		if s.now, next = time.Time(message), nextTick(time.Second); display.LookOf(s.phase()).Busy {
			next = nextTick(spinInterval)
		}
	case tea.WindowSizeMsg:
		s.terminal.Width, s.height = message.Width, message.Height
		s.pane.restyle(s.terminal, s.pane.unfolded)
		next = s.input.Update(message)
	case tea.KeyPressMsg:
		s.noteQuestion()
		next = s.press(message)
	default:
		s.noteQuestion()
		next = s.input.Update(message)
	}
	if s.err != nil {
		return s, tea.Quit
	}
	return s, next
}

// noteQuestion remembers, while nothing is typed yet, what the text will be an answer to.
func (s *screen) noteQuestion() {
	if s.input.Text() == "" {
		s.answering = blockedID(s.run)
	}
}

func blockedID(run *v1.AgentRun) string {
	if action := run.Status.BlockedAction; action != nil {
		return action.ID
	}
	return ""
}

// overtaken reports, once, that the run asks something else than when the typing began.
func (s *screen) overtaken() bool {
	if s.answering == blockedID(s.run) {
		return false
	}
	s.answering, s.notice = blockedID(s.run), "not sent: what the run asks has changed while you typed. Read it, and send again"
	return true
}

// notSent gives the person their text back.
func (s *screen) notSent(message *v1.AgentMessage, err error) {
	s.notice = "not sent: " + err.Error()
	if errors.Is(err, steer.ErrNoAnswer) {
		s.notice, s.unconfirmed = "no reply, so this may or may not have arrived. Send it again: it arrives only once", message
	}
	if s.input.Text() == "" {
		s.input.Set(message.Spec.Text)
	}
}
