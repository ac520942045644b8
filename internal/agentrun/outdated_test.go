package agentrun_test

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (r *run) outdate() *run {
	r.pod().Outdated = true
	r.w.settle()
	return r
}

func TestAWorkerFromBeforeAnUpgradeIsReplacedAtItsNextRest(t *testing.T) {
	endsWithWorker := func(spec *v1.AgentRunSpec) { spec.OnWorkerLoss = v1.WorkerLossEnd }
	rules{
		"and not in a turn": func(w *world) {
			equal(w, "the mode", w.working().outdate().mode(), pb.RunState_MODE_TURN)
		},
		"which is no loss, and keeps the wait": func(w *world) {
			r := w.working(endsWithWorker).outdate().wait()
			deadline := r.Status.WatchdogDeadline
			r.inExecution(1, v1.ExecutionHibernating).hibernate().inExecution(2, v1.ExecutionStarting).boot()
			equal(w, "the loss", r.Status.Execution.Loss, "")
			equal(w, "the phase", r.Status.Phase, v1.PhaseWaitingForEvents)
			equal(w, "the deadline", r.Status.WatchdogDeadline, deadline)
		},
		"by none, if its run is done": func(w *world) {
			w.working().outdate().finish("done").inExecution(1, v1.ExecutionHibernating).hibernate().inExecution(1, v1.ExecutionEnded)
		},
		"unless a turn comes first": func(w *world) {
			r := w.working().outdate().wait()
			r.tell("on")
			r.inExecution(1, v1.ExecutionRunning).inTurn(2, "user on")
		},
	}.check(t)
}
