package agentrun

import v1 "agentrun.dev/agentrun/api/v1"

// retireOutdatedWorker asks a worker that shares its container with the agent to store its files and leave,
// as soon as it rests. It leaves as in a hibernation, which is no loss, and a run that waits gets a new one at once.
func (d *decision) retireOutdatedWorker() {
	if d.Pod == nil || !d.Pod.Outdated || !d.executionIs(v1.ExecutionRunning) || turnOpen(d.status) {
		return
	}
	// An ACP agent holds a call that awaits approval in memory.
	if blocked := d.status.BlockedAction; blocked != nil && blocked.Kind == v1.BlockedOnApproval && ACP(d.status.Settings) != nil {
		return
	}
	d.status.Execution.State = v1.ExecutionHibernating
}
