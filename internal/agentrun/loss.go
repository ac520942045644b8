package agentrun

import (
	"fmt"
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// takeUpPatience is how long a ready worker has to take up a turn that is due.
	takeUpPatience = 30 * time.Second
	// steadyAfter is how long a waiting worker must live for earlier crashes to be forgotten.
	steadyAfter       = 10 * time.Minute
	maxRestartBackoff = 5 * time.Minute
)

// Loss is how a worker stopped without leave.
type Loss struct {
	Message string
	// Disruption is set if the cluster is the cause, as in a drain, and not the run.
	Disruption bool
	// At is when to give up on a worker that may still be storing its files. Zero means now.
	At time.Time

	unresponsive bool
}

func (d *decision) workerLoss() *Loss {
	execution := d.status.Execution
	switch {
	case execution.PodUID != "" && (d.Pod == nil || d.Pod.UID != execution.PodUID):
		return &Loss{Message: "the pod was deleted", Disruption: true}
	case d.Pod != nil && d.Pod.Loss != nil && (d.Pod.Deleting && d.hasNothingToStore() || d.reached(d.Pod.Loss.At)):
		return d.Pod.Loss
	case d.Report != nil:
		// A worker that is heard from is not silent, however long it could not get through.
	case d.executionIs(v1.ExecutionRunning) && turnOpen(d.status) && d.status.Turn.State != v1.TurnTaken:
		due := slices.MaxFunc([]time.Time{d.status.Turn.Since.Time, execution.Since.Time, d.UpSince}, time.Time.Compare)
		if d.reached(due.Add(takeUpPatience)) {
			return &Loss{Message: "the worker did not take up its turn in 30s", unresponsive: true}
		}
	}
	return nil
}

// hasNothingToStore reports whether a worker whose pod is going has no use for its grace period.
func (d *decision) hasNothingToStore() bool {
	return d.workerIsTerminating() || d.executionIs(v1.ExecutionStarting)
}

func (d *decision) loseWorker(loss Loss) {
	s, execution := d.status, d.status.Execution
	waiting := s.Phase == v1.PhaseWaitingForEvents
	needed := working(s.Phase) || waiting && !d.hibernationDue()
	if turnOpen(s) && !d.executionIs(v1.ExecutionStarting) {
		s.Turn.State = v1.TurnInterrupted
	}
	if waiting && d.now.Sub(execution.Since.Time) >= steadyAfter {
		execution.Crashes = 0
	}
	d.endExecution(loss.Message)

	switch {
	case !needed:
	case s.Settings.OnWorkerLoss == v1.WorkerLossEnd:
		d.endWithWorker(loss)
	case loss.Disruption:
	case int64(execution.Crashes) >= d.limits[MaxRestarts].value:
		d.abort(v1.PhaseError, v1.ReasonLimitReached, fmt.Sprintf("%s: %s", d.limits[MaxRestarts].reached(), loss.Message))
	default:
		execution.Crashes++
	}
}

// endWithWorker ends the run as its last turn stood.
func (d *decision) endWithWorker(loss Loss) {
	switch {
	case d.status.Phase == v1.PhaseWaitingForEvents && d.self.Run.Spec.OutputSchema != nil:
		d.abort(v1.PhaseError, v1.ReasonOutputMissing, "the wait ended with its pod, before the agent gave its output: "+loss.Message)
	case d.status.Phase == v1.PhaseWaitingForEvents:
		d.abort(v1.PhaseSuccess, v1.ReasonWaitInterrupted, loss.Message)
	case loss.unresponsive:
		d.abort(v1.PhaseCancelled, v1.ReasonIdleTimeout, loss.Message)
	default:
		d.abort(v1.PhaseError, v1.ReasonWorkerLost, loss.Message)
	}
}

// restartBackoff is 1s after the first crash, and doubles with each one more.
func restartBackoff(crashes int32) time.Duration {
	return min(time.Second<<min(crashes-1, 16), maxRestartBackoff)
}
