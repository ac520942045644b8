package invariants

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Progress returns what is wrong with a status, given any earlier one of the same run.
func Progress(before, after *v1.AgentRunStatus) error {
	if restored(before, after) {
		return Status(after)
	}
	var f findings
	was := counters(before)
	for name, is := range counters(after) {
		f.require(is >= was[name], "%s fell from %d to %d", name, was[name], is)
	}
	f.require(before.Settings == nil || equality.Semantic.DeepEqual(before.Settings, after.Settings), "settings changed")
	f.require(before.StartTime == nil || before.StartTime.Equal(after.StartTime), "startTime changed")

	if before.Turn != nil && turnNumber(before) == turnNumber(after) {
		f.require(before.Turn.State != v1.TurnEnded || after.Turn.State == v1.TurnEnded, "turn %d was opened again", turnNumber(after))
		f.require(ptr.Equal(before.LastResume, after.LastResume), "lastResume changed within a turn")
		if before.Wait != nil && after.Wait != nil {
			f.require(equality.Semantic.DeepEqual(before.Wait, after.Wait) && before.WatchdogDeadline.Equal(after.WatchdogDeadline),
				"a wait or its deadline changed without a turn between")
		}
	}
	if was, is := before.Execution, after.Execution; was != nil && is != nil && was.Number == is.Number {
		f.require(was.PodName == is.PodName && (was.PodUID == "" || was.PodUID == is.PodUID), "execution %d changed its pod", is.Number)
		f.require(was.State != v1.ExecutionEnded || is.State == v1.ExecutionEnded, "execution %d counts again", is.Number)
	}
	return errors.Join(Status(after), f.err())
}

// Transition returns what is wrong with one write, which made after from before.
func Transition(before, after *v1.AgentRunStatus) error {
	if restored(before, after) {
		return Status(after)
	}
	var f findings
	if after.Phase == v1.PhaseWaitingForEvents && before.Phase != after.Phase {
		f.require(before.Phase == v1.PhaseInProgress, "a wait was entered from the phase %s", before.Phase)
	}
	if after.Phase == v1.PhaseWaitingForEvents || after.Phase == v1.PhaseBlocked {
		f.require(turnNumber(before) == turnNumber(after), "turn %d came to rest without having been in progress", turnNumber(after))
	}
	if after.Phase == v1.PhasePending && before.Phase != after.Phase {
		f.require(before.Execution == nil, "a run that has had a worker went back to Pending")
	}
	f.require(turnNumber(after) <= turnNumber(before)+1, "one write began several turns")
	f.require(executionNumber(after) <= executionNumber(before)+1, "one write began several executions")
	return errors.Join(Progress(before, after), f.err())
}

// restored reports whether after comes from a backup, and so does not follow from before.
func restored(before, after *v1.AgentRunStatus) bool {
	return after.Ledger.Restore != nil && before.Ledger.UID != after.Ledger.UID
}

// counters are the figures of a status that never fall.
func counters(s *v1.AgentRunStatus) map[string]int64 {
	all := map[string]int64{
		"observedGeneration":   max(s.ObservedGeneration, 0),
		"turn.number":          int64(turnNumber(s)),
		"execution.number":     int64(executionNumber(s)),
		"usage.workingSeconds": s.Usage.WorkingSeconds,
		"usage.messagesSent":   s.Usage.MessagesSent,
		"usage.modelCalls":     s.Usage.ModelCalls,
		"usage.totalTokens":    ptr.Deref(s.Usage.TotalTokens, 0),
		"ledger.segments":      s.Ledger.Segments,
		"inbox.accepted":       s.Ledger.Inbox.Accepted,
		"inbox.taken":          s.Ledger.Inbox.Taken,
		"ledger.revision":      s.Ledger.Revision,
		"the last ending":      0,
	}
	for _, ending := range s.Ledger.Endings {
		all["the last ending"] = int64(ending.Number)
	}
	return all
}

func turnNumber(s *v1.AgentRunStatus) int32 { return ptr.Deref(s.Turn, v1.Turn{}).Number }

func executionNumber(s *v1.AgentRunStatus) int32 {
	return ptr.Deref(s.Execution, v1.Execution{}).Number
}
