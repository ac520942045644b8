package display

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxLineBytes keeps a long result from burying a list.
const maxLineBytes = 400

// Line makes anyone's text one line of bounded length that cannot control a terminal.
func Line(text string) string { return plaintext.Line(text, maxLineBytes) }

// Detail says what a run is at, waits for or needs, or how it ended.
func Detail(run *v1.AgentRun) string {
	return DetailWith(run, func(markdown string) string { return markdown })
}

// DetailWith is Detail, with the agent's own words passed through prose.
func DetailWith(run *v1.AgentRun, prose func(markdown string) string) string {
	status := &run.Status
	switch {
	case status.Phase == "":
		return "the operator has not seen it yet"
	case status.Obstacle != nil:
		return Line(status.Obstacle.Message)
	case status.BlockedAction != nil && status.BlockedAction.Kind == v1.BlockedOnApproval:
		call := transcript.ParseApproval(status.BlockedAction.Text)
		return Line("needs approval: " + call.Tool + " " + call.Gist())
	case status.BlockedAction != nil && status.BlockedAction.Kind == v1.BlockedOnQuestion:
		return Line("asks: " + prose(status.BlockedAction.Text))
	case status.Result != "" && slices.Contains([]string{v1.ReasonTaskFinished, v1.ReasonTaskFailed, v1.ReasonTurnEnded}, status.Reason):
		return Line(prose(status.Result))
	case status.Reason == v1.ReasonHibernated:
		return Line(status.Message + " (hibernated)")
	}
	return Line(cmp.Or(status.Result, status.Activity, status.Message))
}

// Until says when the watchdog ends a run's wait, in the zone of now. It is empty outside a wait.
func Until(run *v1.AgentRun, now time.Time) string {
	if run.Status.WatchdogDeadline == nil {
		return ""
	}
	deadline := run.Status.WatchdogDeadline.In(now.Location())
	left, layout := max(deadline.Sub(now), 0), time.TimeOnly
	if left >= 12*time.Hour {
		layout = "Jan 2 15:04"
	}
	return fmt.Sprintf("%s (in %s)", deadline.Format(layout), duration.HumanDuration(left))
}

// Tokens is a run's input and output tokens, in short. It is empty if its agent reports none.
func Tokens(usage v1.Usage) string {
	switch total := usage.TotalTokens; {
	case total == nil:
		return ""
	case *total < 1000:
		return fmt.Sprint(*total)
	case *total < 999_950:
		return fmt.Sprintf("%.1fk", float64(*total)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(*total)/1e6)
	}
}

// InSetup reports whether a viewer shows set-up after an entry, given whether it
// did before. Only the marker ends that.
func InSetup(before bool, entry *pb.Entry) bool {
	began := entry.GetExecutionStarted() != nil || entry.GetSetupStep() != nil
	return (before || began) && entry.GetSetupPhaseEnded() == nil
}
