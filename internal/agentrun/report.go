package agentrun

import (
	"cmp"
	"regexp"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Report is something that the run's current worker, or a receiver, did. Applying one twice changes nothing more.
type Report interface{ isReport() }

// WorkerReport is a worker's own report.
type WorkerReport struct{ *pb.ReportRequest }

// Spawn asks to record children, by run name, before they are created.
type Spawn struct{ Names []string }

// SpawnFailed takes back the children of a Spawn that could not be created.
type SpawnFailed struct{ Names []string }

// Sent says that the agent's message has been created.
type Sent struct{ Message v1.SentMessage }

// LocalPrompt is a prompt that the worker was given on its command line.
type LocalPrompt struct{ ID, Text string }

func (WorkerReport) isReport() {}
func (Spawn) isReport()        {}
func (SpawnFailed) isReport()  {}
func (Sent) isReport()         {}
func (LocalPrompt) isReport()  {}

func (d *decision) applyReport() {
	switch report := d.Report.(type) {
	case WorkerReport:
		if IsStoring(d.self.Run) {
			d.applyLastReport(report)
			return
		}
		d.recordProgress(report.GetProgress())
		d.applyEvent(report)
	case Spawn:
		d.recordSpawns(report.Names)
	case SpawnFailed:
		d.forgetSpawns(report.Names)
	case PullRequestSeen:
		d.recordPullRequest(report.PullRequest)
	case Followed:
		d.recordFollower(report)
	case Escalation:
		d.escalate(report)
	case Pushed:
		d.recordPush(report)
	case Sent:
		d.recordSent(report.Message)
	}
}

func (d *decision) recordProgress(progress *pb.Progress) {
	d.take(progress.GetInputsThrough())
	d.recordUsage(progress.GetUsage())
	latest := d.recordStored(progress)
	// A starting worker's activity always counts: one that cannot read the transcript
	// reports no segments, and must still be able to say why.
	if d.executionIs(v1.ExecutionStarting) || latest && (working(d.status.Phase) || !d.executionIs(v1.ExecutionRunning)) {
		d.status.Activity = line(progress.GetActivity())
	}
}

// recordStored reports whether progress is the latest. Reports can overtake each other,
// but the transcript only grows, so the one that counts more segments is the later one.
func (d *decision) recordStored(progress *pb.Progress) (latest bool) {
	ledger := &d.status.Ledger
	if latest = progress.GetSegments() >= ledger.Segments; latest {
		ledger.Segments = progress.GetSegments()
		ledger.Checkpoint = cmp.Or(CheckpointID(progress.GetCheckpoint()), ledger.Checkpoint)
	}
	return latest
}

func (d *decision) applyEvent(report WorkerReport) {
	isOpenTurn := func(number int32) bool { return turnOpen(d.status) && d.status.Turn.Number == number }
	switch event := report.GetEvent().(type) {
	case *pb.ReportRequest_TurnTaken_:
		if isOpenTurn(event.TurnTaken.GetNumber()) && d.executionIs(v1.ExecutionRunning) {
			d.takeUpTurn()
		}
	case *pb.ReportRequest_TurnEnded:
		if isOpenTurn(event.TurnEnded.GetNumber()) && d.status.Phase == v1.PhaseInProgress {
			d.endTurn(event.TurnEnded)
		}
	case *pb.ReportRequest_Failure:
		d.failWorker(failureReason(event.Failure), event.Failure.GetMessage())
	}
}

// answerWorker settles what depends on whether a turn is due, so it comes after
// the inputs: one that races the worker's exit wins.
func (d *decision) answerWorker() {
	report, ok := d.Report.(WorkerReport)
	if !ok || d.executionIs(v1.ExecutionEnded) {
		return
	}
	if report.GetSetupEnded() != nil {
		if d.executionIs(v1.ExecutionStarting) {
			d.status.Execution.State, d.status.Execution.Since = v1.ExecutionRunning, d.stamp()
			d.status.Activity = ""
		}
		d.refuseTurnWithoutInput()
		d.takeUpTurn()
	}
	mode, cause := workerMode(d.status), report.GetLeaving().GetCause()
	leavesIdle := mode == pb.RunState_MODE_IDLE && (report.GetLeaveIfIdle() || cause == pb.ReportRequest_Leaving_CAUSE_IDLE)
	hibernates := mode == pb.RunState_MODE_HIBERNATE && cause == pb.ReportRequest_Leaving_CAUSE_HIBERNATE
	if leavesIdle || hibernates {
		d.endExecution("")
	}
}

func (d *decision) workerIsTerminating() bool {
	report, ok := d.Report.(WorkerReport)
	return ok && report.GetLeaving().GetCause() == pb.ReportRequest_Leaving_CAUSE_TERMINATED
}

var (
	reasonPattern     = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,63}$`)
	checkpointPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// failureReason keeps a worker from making a status that the API server would refuse.
func failureReason(failure *pb.Failure) string {
	return cmp.Or(reasonPattern.FindString(failure.GetReason()), v1.ReasonWorkerFailed)
}

// CheckpointID returns id if it is well-formed, and else nothing.
func CheckpointID(id string) string { return checkpointPattern.FindString(id) }
