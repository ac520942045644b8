package agentrun

import (
	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// A run takes a warm pod in two writes, each under an optimistic lock. Its status names the
// pod first, so no run gets two. Then the pod gets the run as its owner, so no pod serves two.
// The gateway lets a worker in only once both are stored. A run that loses the pod in between
// begins its next execution with a new one.

// WantsWarmPod reports whether plan begins an execution that may take a warm pod.
func WantsWarmPod(before *v1.AgentRunStatus, plan Plan) bool {
	next := plan.Status.Execution
	return plan.CreatePod && next.ColdStart == "" && (before.Execution == nil || before.Execution.Number != next.Number)
}

// NeedsOwnPod says why a run can take no warm pod, whatever its settings are.
func NeedsOwnPod(run *v1.AgentRun) string {
	switch subject := SubjectOf(run); {
	case run.Spec.Handoff != nil:
		return "a handoff brings its own files"
	case subject != nil && subject.Branch != "":
		return "the run works on a pull request's branch"
	}
	return ""
}

// TakeWarmPod gives the execution that a plan begins this pod.
func (p *Plan) TakeWarmPod(name string) {
	p.Status.Execution.PodName, p.Status.Execution.Warm = name, true
}

// StartCold says why the execution that a plan begins takes none.
func (p *Plan) StartCold(cause string) { p.Status.Execution.ColdStart = line(cause) }

// startsWarm reports whether an execution has a warm pod that is not ready for the run yet.
func startsWarm(execution *v1.Execution) bool {
	return execution != nil && execution.Warm && execution.State == v1.ExecutionStarting
}

// IsTakingWarmPod reports whether the run has named a warm pod, and not heard from it yet.
func IsTakingWarmPod(run *v1.AgentRun) bool {
	return run != nil && startsWarm(run.Status.Execution) && run.Status.Execution.PodUID == ""
}

// dropUnfitWarmPod ends an execution whose warm pod has turned out to be of no use. That is no
// fault of the run's, so it counts as no loss. The next pod is a new one, so it cannot repeat.
func (d *decision) dropUnfitWarmPod() {
	execution := d.status.Execution
	if !startsWarm(execution) {
		return
	}
	report, fromWorker := d.Report.(WorkerReport)
	var cause string
	if failure := report.GetFailure(); failure.GetReason() == workerenv.ReasonWarmPodUnfit {
		cause = failure.GetMessage()
	} else if d.Pod == nil && d.PodRefusal != nil {
		cause = d.PodRefusal.Message
	} else if loss := d.workerLoss(); loss != nil {
		cause = loss.Message
	} else {
		return
	}
	d.endExecution(execution.Loss)
	execution.ColdStart = line("the warm pod " + execution.PodName + " could not be used: " + cause)
	// These were about that pod, and not about the next.
	if d.PodRefusal = nil; fromWorker {
		d.Report = nil
	}
}
