package dashboard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/dashboard/markdown"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// taskBytes is how much of a prompt is shown in lists.
const taskBytes = 300

// runView is a run as the templates need it.
type runView struct {
	*v1.AgentRun
	// Label is its name where it is shown.
	Label string
	// Needy are the runs of its tree that need a person.
	Needy []*v1.AgentRun
	now   time.Time
}

func (v *visit) viewOf(run *v1.AgentRun, now time.Time) runView {
	return runView{run, run.Name, v.Board.Needs().Of(run), now}
}

func (v *visit) viewsOf(runs []*v1.AgentRun, now time.Time) []runView {
	views := make([]runView, len(runs))
	for i, run := range runs {
		views[i] = v.viewOf(run, now)
	}
	return views
}

// underParent drops the parent's name from the label.
func (r runView) underParent() runView {
	r.Label = strings.TrimPrefix(r.Name, r.Spec.Parent+"-")
	return r
}

func (r runView) Path() string    { return RunPath(r.Namespace, r.Name) }
func (r runView) Phase() v1.Phase { return display.Phase(r.AgentRun) }
func (r runView) Badge() v1.Phase { return display.Badge(r.AgentRun) }
func (r runView) Detail() string  { return display.DetailWith(r.AgentRun, markdown.Plain) }
func (r runView) Tokens() string  { return display.Tokens(display.Usage(r.AgentRun)) }
func (r runView) Cost() string    { return display.Cost(display.Usage(r.AgentRun).Cost) }
func (r runView) Age() string     { return r.Since(r.CreationTimestamp.Time) }

func (r runView) Since(at time.Time) string {
	return duration.ShortHumanDuration(max(r.now.Sub(at), 0))
}

// Task is the start of the prompt.
func (r runView) Task() string {
	return plaintext.Line(plaintext.Shorten(r.Spec.Prompt, 2*taskBytes), taskBytes)
}

// Countdown is the time left until the watchdog. It is empty outside a wait.
func (r runView) Countdown() string {
	if r.Status.WatchdogDeadline == nil {
		return ""
	}
	left := max(r.Status.WatchdogDeadline.Unix()-r.now.Unix(), 0)
	if left < 3600 {
		return fmt.Sprintf("%d:%02d", left/60, left%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", left/3600, left/60%60, left%60)
}

func (r runView) Notice() *v1.Notification { return display.Notice(r.AgentRun) }

// Question is what the run asks, or nil.
func (r runView) Question() *v1.BlockedAction { return r.blockedOn(v1.BlockedOnQuestion) }

// Approval is the call that the run wants to make, or nil.
func (r runView) Approval() *v1.BlockedAction { return r.blockedOn(v1.BlockedOnApproval) }

func (r runView) blockedOn(kind v1.BlockedKind) *v1.BlockedAction {
	if action := r.Status.BlockedAction; action != nil && action.Kind == kind {
		return action
	}
	return nil
}

// Call is the call of Approval.
func (r runView) Call() transcript.Request { return transcript.ParseApproval(r.Approval().Text) }

// CallLines counts the lines of Call, since its box may scroll.
func (r runView) CallLines() int { return strings.Count(r.Call().String(), "\n") }

// Marked reports whether the run needs a person, or a descendant does, and its badge does not say so.
func (r runView) Marked() bool { return len(r.Needy) > 0 && r.Badge() != v1.PhaseBlocked }

// Below returns the first descendant that needs a person, unless the run itself does.
func (r runView) Below() *v1.AgentRun {
	if len(r.Needy) == 0 || r.Needy[0].Name == r.Name {
		return nil
	}
	return r.Needy[0]
}

func (r runView) User() string                        { return agentrun.User(r.AgentRun) }
func (r runView) PullRequests() []display.PullRequest { return display.PullRequests(r.AgentRun) }

// Output is the run's output as indented JSON, if it has one.
func (r runView) Output() string {
	var indented bytes.Buffer
	if r.Status.Output == nil || json.Indent(&indented, r.Status.Output.Raw, "", "  ") != nil {
		return ""
	}
	return indented.String()
}
