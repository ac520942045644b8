package agentrun

import (
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxKeepPod bounds how far ahead a request to keep a pod may lie, so that a mistyped one holds none for ever.
const maxKeepPod = 24 * time.Hour

// keepsPod reports whether someone wants the run to have a pod now, as for a shell. It plans a visit for when that lapses.
func (d *decision) keepsPod() bool {
	request, ok := d.self.Run.Annotations[v1.KeepPodAnnotation]
	if !ok || !started(d.self.Run) || d.status.Phase == v1.PhaseCancelled || d.self.Canceller() != nil {
		return false
	}
	until, err := time.Parse(time.RFC3339, request)
	return err == nil && until.Sub(d.now) <= maxKeepPod && !d.reached(until)
}

// wantsVisit reports whether a run that needs no worker should get one all the same. Each
// request gets one attempt, or a pod that fails in set-up would be made again and again.
func (d *decision) wantsVisit() bool {
	last := d.status.Execution
	return last != nil && !working(d.status.Phase) && d.keepsPod() && last.KeptUntil != d.keepRequest()
}

func (d *decision) keepRequest() string {
	return cut(d.self.Run.Annotations[v1.KeepPodAnnotation], maxKeepRequestBytes)
}

const maxKeepRequestBytes = 64

// visiting reports whether a worker is being started for a run that has no use for it.
func (d *decision) visiting() bool {
	idle := d.status.Phase.Done() || d.status.Phase == v1.PhaseBlocked
	return idle && d.executionIs(v1.ExecutionStarting) && d.status.Execution.KeptUntil != ""
}

// failWorker ends the run over a worker that cannot work. One that was only wanted for a shell leaves the run as it was.
func (d *decision) failWorker(reason, message string) {
	if d.visiting() {
		d.endExecution(message)
		d.fault = nil
		return
	}
	d.abort(v1.PhaseError, reason, message)
}

// markKept notes in status whether the pod is being kept, which is how its worker learns to run no idle timer.
func (d *decision) markKept() {
	switch {
	case !d.hasWorker():
	case d.keepsPod():
		d.status.Execution.KeptUntil = d.keepRequest()
		if d.executionIs(v1.ExecutionHibernating) {
			d.status.Execution.State = v1.ExecutionRunning
		}
	case d.visiting():
		d.endExecution("")
	default:
		d.status.Execution.KeptUntil = ""
	}
}

// hasKeptPod reports whether deleting n's tree would close someone's shell.
func (n *Node) hasKeptPod() bool {
	for node := range n.Subtree() {
		if execution := node.Run.Status.Execution; execution != nil && execution.KeptUntil != "" && execution.State != v1.ExecutionEnded {
			return true
		}
	}
	return false
}
