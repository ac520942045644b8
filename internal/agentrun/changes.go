package agentrun

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Change is something that a status write did, for a Kubernetes Event.
type Change struct {
	Reason  string
	Note    string
	Warning bool
}

// Changes lists what happened between two versions of a status.
func Changes(before, after *v1.AgentRunStatus) []Change {
	if WasRestored(before, after) {
		return []Change{{Reason: "Restored", Note: line("restored from a backup: " + describe(after))}}
	}
	var changes []Change
	// A wake is told of by the write that follows it, however the run has fared.
	sameWake := IsWaking(before) && IsWaking(after) && turnNumber(before) == turnNumber(after)
	if IsWaking(before) && !sameWake {
		changes = append(changes, Change{Reason: string(before.Phase), Note: describe(before)})
	}
	if handoff := NewHandoff(before, after); handoff != nil {
		changes = append(changes, describeHandoff(handoff))
	}
	if was, is := before.Execution, after.Execution; was != nil && was.State != v1.ExecutionEnded && is.Loss != "" {
		// A pod that the cluster took is replaced in the same write.
		if !startsWarm(was) && (is.Number != was.Number || is.State == v1.ExecutionEnded) {
			changes = append(changes, Change{Reason: v1.ReasonWorkerLost, Note: line(was.PodName + ": " + is.Loss), Warning: true})
		}
	}
	if was, is := before.Execution, after.Execution; is != nil && is.ColdStart != "" && (was == nil || was.Number != is.Number) {
		changes = append(changes, Change{Reason: "ColdStart", Note: is.ColdStart})
	}
	if !IsWaking(after) && (before.Phase != after.Phase || after.Phase == v1.PhaseInProgress && turnNumber(before) != turnNumber(after)) {
		changes = append(changes, Change{Reason: string(after.Phase), Note: describe(after), Warning: after.Phase == v1.PhaseError})
	}
	if obstacle := after.Obstacle; obstacle != nil && (before.Obstacle == nil || before.Obstacle.Reason != obstacle.Reason) {
		changes = append(changes, Change{Reason: obstacle.Reason, Note: obstacle.Message, Warning: true})
	}
	if kept := meta.FindStatusCondition(after.Conditions, v1.ConditionKept); kept != nil && !meta.IsStatusConditionTrue(before.Conditions, v1.ConditionKept) {
		changes = append(changes, Change{Reason: kept.Type, Note: kept.Message})
	}
	return changes
}

// describe says in one line where a run stands, for an Event or a log.
func describe(s *v1.AgentRunStatus) string {
	parts := []string{string(s.Phase)}
	if s.Phase == v1.PhaseInProgress {
		parts = append(parts, strings.TrimSuffix("on "+string(s.LastResume.Cause)+" from "+s.LastResume.From, " from "))
	}
	if s.WatchdogDeadline != nil {
		parts = append(parts, "until "+s.WatchdogDeadline.UTC().Format(time.RFC3339))
	}
	return line(strings.TrimSuffix(strings.Join(parts, " ")+": "+s.Message, ": "))
}
