package agentrun

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// exitPatience is how long the pod of an ended execution may go on running.
	exitPatience = 30 * time.Second
	// retryInterval paces attempts at a pod that is refused or a store that fails,
	// since no watch says when a quota, a policy or a disk has changed.
	retryInterval = 3 * time.Second
	// evictableAfter keeps short waits from writing to the pod.
	evictableAfter = time.Second
)

// Pod is what the rules need to know of a worker's pod.
type Pod struct {
	UID types.UID
	// Fault is why the worker has not started.
	Fault *Fault
	// Loss is how the worker has stopped, or is being stopped.
	Loss *Loss
	// Deleting is set once the pod is on its way out.
	Deleting bool
	// Finished is set once none of its containers runs.
	Finished bool
	// Evictable is set while it is marked as one that an autoscaler may move.
	Evictable bool
	// Outdated is set if it is from before the worker had a container of its own.
	Outdated bool
	// LookAgainAt is when a fault may show that no watch would report. Zero means never.
	LookAgainAt time.Time
}

// Fault is something that keeps a run from starting or going on.
type Fault struct {
	Reason  string
	Message string
	// Final is set if it cannot be mended.
	Final bool
}

func (d *decision) executionIs(state v1.ExecutionState) bool {
	return d.status.Execution != nil && d.status.Execution.State == state
}

func (d *decision) hasWorker() bool {
	return d.status.Execution != nil && !d.executionIs(v1.ExecutionEnded)
}

func (d *decision) endExecution(loss string) {
	if !d.hasWorker() {
		return
	}
	execution := d.status.Execution
	execution.State, execution.Since, execution.Loss = v1.ExecutionEnded, d.stamp(), line(loss)
	d.status.Activity = ""
}

// watchWorker learns from the pod what the worker cannot say itself.
func (d *decision) watchWorker() {
	if !d.hasWorker() {
		return
	}
	if d.Pod != nil && d.status.Execution.PodUID == "" && d.Report != nil {
		d.status.Execution.PodUID = d.Pod.UID
	}
	if loss := d.workerLoss(); loss != nil {
		d.loseWorker(*loss)
		return
	}
	if d.fault = d.startFault(); d.fault != nil && d.fault.Final {
		d.failWorker(d.fault.Reason, d.fault.Message)
	}
}

func (d *decision) startFault() *Fault {
	switch obstacle := d.status.Obstacle; {
	case !d.executionIs(v1.ExecutionStarting) || d.Report != nil:
		return nil
	case d.Pod != nil:
		d.reached(d.Pod.LookAgainAt)
		return d.Pod.Fault
	case d.PodRefusal != nil:
		d.reached(d.now.Add(retryInterval))
		return d.PodRefusal
	case obstacle != nil:
		// The last refusal stands until the next attempt.
		return &Fault{Reason: obstacle.Reason, Message: obstacle.Message}
	}
	return nil
}

// provideWorker begins an execution if the run needs a worker and has none.
func (d *decision) provideWorker() {
	s := d.status
	needed := d.mayStart() || s.Phase == v1.PhaseInProgress || s.Phase == v1.PhaseWaitingForEvents && !d.hibernationDue()
	if d.hasWorker() || !needed && !d.wantsVisit() {
		return
	}
	next := v1.Execution{Number: 1, State: v1.ExecutionStarting, Since: d.stamp()}
	if last := s.Execution; last != nil {
		if last.Crashes > 0 && !d.reached(last.Since.Add(restartBackoff(last.Crashes))) {
			return
		}
		next.Number, next.Crashes, next.Loss = last.Number+1, last.Crashes, last.Loss
		if last.Warm {
			next.ColdStart = last.ColdStart
		}
	}
	next.PodName = podName(d.self.Run, next.Number)
	s.Execution, d.Pod = &next, nil
}

// hibernate asks a worker that has waited long enough to store its files and leave.
func (d *decision) hibernate() {
	d.retireOutdatedWorker()
	if d.executionIs(v1.ExecutionRunning) && d.hibernationDue() {
		d.status.Execution.State = v1.ExecutionHibernating
	}
}

func (d *decision) hibernationDue() bool {
	if d.status.Wait == nil {
		return false
	}
	after := d.waitSettings().HibernateAfterSeconds
	return after != nil && d.reached(d.status.Wait.Since.Add(seconds(*after))) && !d.keepsPod()
}

func (d *decision) hibernated() bool {
	return d.executionIs(v1.ExecutionEnded) && d.hibernationDue()
}

// planPod says what to do about the latest execution's pod.
func (d *decision) planPod() {
	s := d.status
	switch {
	case d.Pod == nil:
		d.plan.CreatePod = d.executionIs(v1.ExecutionStarting) && d.PodRefusal == nil
	case d.Pod.Deleting:
	case d.executionIs(v1.ExecutionEnded):
		lingers := !d.Pod.Finished && d.reached(s.Execution.Since.Add(exitPatience))
		// The last pod is kept for its log, if its worker ever spoke.
		d.plan.DeletePod = s.Phase == v1.PhaseCancelled || d.hibernated() || lingers && s.Execution.PodUID == ""
		d.plan.StopPod = lingers && !d.plan.DeletePod
	case s.Execution.KeptUntil != "":
		// An autoscaler must not take the pod from under someone's shell.
	case s.Wait != nil && s.Settings.OnWorkerLoss != v1.WorkerLossEnd:
		// A wait begins only once the turn's checkpoint is stored.
		d.plan.Evictable = d.Pod.Evictable || d.reached(s.Wait.Since.Add(evictableAfter))
	case turnOpen(s) && d.Pod.Evictable:
		// Turn.Since is rounded up to a whole second. Until then the pod stays evictable,
		// so that a short turn does not mark it and unmark it.
		d.plan.Evictable = !d.reached(s.Turn.Since.Time)
	}
}
