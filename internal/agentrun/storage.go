package agentrun

import (
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const whatToDelete = ". `kubectl agentrun doctor` says what to delete"

// NeedsRoom reports whether a run has yet to start a tree. The children of one that has started are never held.
func NeedsRoom(run *v1.AgentRun) bool {
	return run.Spec.Parent == "" && !started(run) && !run.Status.Phase.Done()
}

// holdForRoom keeps what is left of the store for the trees that have started.
func (d *decision) holdForRoom() bool {
	if d.StoreShortage == "" || !NeedsRoom(d.self.Run) {
		return false
	}
	d.fault = &Fault{Reason: v1.ReasonStoreFull, Message: d.StoreShortage + whatToDelete}
	d.reached(d.now.Add(retryInterval))
	return true
}

// watchStall shows that the store holds up a turn, until the worker says otherwise.
func (d *decision) watchStall() {
	s := d.status
	if s.Phase != v1.PhaseInProgress || !turnOpen(s) || !d.executionIs(v1.ExecutionRunning) {
		return
	}
	var fault *Fault
	if report, ok := d.Report.(WorkerReport); ok {
		fault = stallFault(report.GetProgress().GetStoreTrouble())
	} else if s.Turn.Paused && s.Obstacle != nil {
		fault = &Fault{Reason: s.Obstacle.Reason, Message: s.Obstacle.Message}
	}
	if d.stalled = fault != nil; d.stalled {
		d.fault = fault
	}
}

func stallFault(trouble *pb.StoreTrouble) *Fault {
	switch {
	case trouble == nil:
		return nil
	case trouble.GetFull():
		return &Fault{Reason: v1.ReasonStoreFull, Message: trouble.GetMessage() + whatToDelete}
	}
	return &Fault{Reason: v1.ReasonStoreUnavailable, Message: trouble.GetMessage()}
}

// pauseClock keeps a pod's set-up, and a stall, from counting as working time.
func (d *decision) pauseClock() {
	s := d.status
	if s.Phase != v1.PhaseInProgress || !turnOpen(s) {
		return
	}
	if paused := d.stalled || !d.executionIs(v1.ExecutionRunning); paused != s.Turn.Paused {
		d.countWorkingTime()
		s.Turn.Paused, s.Turn.Since = paused, d.stamp()
	}
}

// countWorkingTime adds the time since Turn.Since, unless the turn has been paused since then.
func (d *decision) countWorkingTime() {
	if s := d.status; s.Phase == v1.PhaseInProgress && !s.Turn.Paused {
		s.Usage.WorkingSeconds += int64(max(d.stamp().Sub(s.Turn.Since.Time), 0) / time.Second)
	}
}
