package agentrun

import (
	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// IsStoring reports whether the worker of a stopped turn may still store its files. Its
// execution has ended, so it may do nothing else, and the next one waits for it.
func IsStoring(run *v1.AgentRun) bool {
	return run.Status.Execution != nil && run.Status.Execution.Storing
}

// mayHaveUnstoredFiles reports whether stopping the run now would cut off an agent at work.
func (d *decision) mayHaveUnstoredFiles() bool {
	report, _ := d.Report.(WorkerReport)
	return d.executionIs(v1.ExecutionRunning) && turnOpen(d.status) && report.GetFailure() == nil
}

// applyLastReport takes from a storing worker what it has stored and used, and nothing that would change the ending.
func (d *decision) applyLastReport(report WorkerReport) {
	d.recordUsage(report.GetProgress().GetUsage())
	d.recordStored(report.GetProgress())
	if report.GetLeaving().GetCause() == pb.ReportRequest_Leaving_CAUSE_TERMINATED {
		d.status.Execution.Storing = false
	}
}

// watchStoring gives up on a worker that is gone, or is taking too long.
func (d *decision) watchStoring() {
	if IsStoring(d.self.Run) && (d.Pod == nil || d.Pod.Finished || d.reached(d.status.Execution.Since.Add(exitPatience))) {
		d.status.Execution.Storing = false
	}
}
