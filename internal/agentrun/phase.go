package agentrun

import (
	v1 "agentrun.dev/agentrun/api/v1"
)

// enter is the one place where the phase changes. It drops what belonged to the old one.
func (d *decision) enter(phase v1.Phase, reason, message string) {
	s := d.status
	s.Phase, s.Reason, s.Message = phase, reason, line(message)
	s.Wait, s.WatchdogDeadline, s.BlockedAction, s.Notification = nil, nil, nil, nil
	s.Result, s.Output, s.Activity = "", nil, ""
	d.ended = false
}

// end closes any open turn, and enters a phase that others are told of.
func (d *decision) end(phase v1.Phase, reason, message string) {
	d.closeTurn()
	d.enter(phase, reason, message)
	d.ended = true
}

// abort ends the run from outside its agent. Its worker may only store its files,
// and only a later message brings the run back.
func (d *decision) abort(phase v1.Phase, reason, message string) {
	storing := d.mayHaveUnstoredFiles()
	d.end(phase, reason, message)
	d.endExecution("")
	if storing {
		d.status.Execution.Storing = true
	}
	d.muteInbox()
	d.fault = nil
}

// Finished reports whether someone who waits for a run's ending can stop waiting.
func Finished(run *v1.AgentRun) bool { return finished(&run.Status) }

// finished reports whether a run has really ended. A yield is recorded as
// Success while the feature gate WaitForEventsPhase is off, but is no ending.
func finished(s *v1.AgentRunStatus) bool {
	return s.Phase.Done() && !succeededWith(s, v1.ReasonYielded)
}

func succeededWith(s *v1.AgentRunStatus, reason string) bool {
	return s.Phase == v1.PhaseSuccess && s.Reason == reason
}

// working reports whether a run in this phase is starting or in progress. The
// phase of a run that the operator has not seen yet is empty.
func working(phase v1.Phase) bool {
	return phase == "" || phase == v1.PhasePending || phase == v1.PhaseInProgress
}

func taskState(s *v1.AgentRunStatus) v1.TaskState {
	switch s.Phase {
	case v1.PhasePending:
		return v1.TaskPending
	case v1.PhaseBlocked:
		return v1.TaskBlocked
	case v1.PhaseError:
		return v1.TaskFailed
	case v1.PhaseCancelled:
		return v1.TaskCancelled
	case v1.PhaseSuccess:
		if finished(s) {
			return v1.TaskSucceeded
		}
	case v1.PhaseInProgress, v1.PhaseWaitingForEvents:
	}
	return v1.TaskInProgress
}
