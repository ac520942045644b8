package dashboard

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// taskBytes is how much of a prompt is shown in lists.
const taskBytes = 300

// runView is a run as the templates need it.
type runView struct {
	*v1.AgentRun
	// Label is its name where it is shown.
	Label string
	now   time.Time
}

func viewOf(run *v1.AgentRun, now time.Time) runView { return runView{run, run.Name, now} }

func viewsOf(runs []*v1.AgentRun, now time.Time) []runView {
	views := make([]runView, len(runs))
	for i, run := range runs {
		views[i] = viewOf(run, now)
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
func (r runView) Detail() string  { return display.Detail(r.AgentRun) }
func (r runView) Tokens() string  { return display.Tokens(r.Status.Usage) }
func (r runView) Age() string     { return r.Since(r.CreationTimestamp.Time) }

func (r runView) Since(at time.Time) string {
	return duration.ShortHumanDuration(max(r.now.Sub(at), 0))
}

// Task is the start of the prompt.
func (r runView) Task() string { return display.Line(plaintext.Shorten(r.Spec.Prompt, taskBytes)) }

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
