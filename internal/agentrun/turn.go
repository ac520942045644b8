package agentrun

import (
	"cmp"
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// wakingInput returns the pending input that calls for a new turn, if one does.
func (n *Node) wakingInput() *v1.InputMark {
	status := &n.Run.Status
	inbox := status.Ledger.Inbox
	anything := cmp.Or(inbox.Direct, inbox.Event, inbox.Success)
	if anything == nil || turnOpen(status) {
		return nil
	}
	switch status.Phase {
	case v1.PhasePending, v1.PhaseInProgress:
		return anything
	case v1.PhaseWaitingForEvents:
		if anything == inbox.Success && status.Wait.UntilAllChildren && !n.childrenSettled() {
			return nil
		}
		return anything
	case v1.PhaseBlocked:
		if status.BlockedAction.Kind != v1.BlockedOnQuestion {
			return nil
		}
	case v1.PhaseSuccess:
		// An agent that forgot to wait still hears from its children.
		if status.Reason != v1.ReasonTaskFinished {
			return anything
		}
		return cmp.Or(inbox.Direct, revivingEvent(inbox))
	case v1.PhaseError:
		return cmp.Or(inbox.Direct, revivingEvent(inbox))
	case v1.PhaseCancelled:
	}
	return inbox.Direct
}

// resume begins a turn in a run at rest, if an input or the watchdog calls for one.
func (d *decision) resume() {
	if d.self.Canceller() != nil {
		d.muteInbox()
		return
	}
	if working(d.status.Phase) || d.StoreFault != "" {
		return
	}
	waking := d.self.wakingInput()
	switch {
	case d.approved:
		waking = d.inbox().Direct
	case d.status.Wait == nil && d.parentIsBehind():
		return
	case HeldByBudget(d.status):
		waking = d.resumeFromBudget()
	case waking == nil && d.allChildrenDone():
		id := fmt.Sprintf("children-done-%d", d.status.Turn.Number)
		waking = d.accept(&pb.Input{Id: id, Kind: pb.Input_KIND_MESSAGE, Text: "No child, and no run below one, is at work any more."}, v1.CauseLifecycle)
	case waking == nil && d.watchdogDue():
		id := fmt.Sprintf("watchdog-%d", d.status.Turn.Number)
		waking = d.accept(&pb.Input{Id: id, Kind: pb.Input_KIND_TIMEOUT}, v1.CauseWatchdog)
	}
	switch {
	case waking == nil:
	case d.status.Execution == nil:
		d.enter(v1.PhasePending, "", "")
	default:
		d.beginTurn(waking)
	}
}

// beginTurn opens a turn on everything that is pending.
func (d *decision) beginTurn(waking *v1.InputMark) {
	if reached := d.limitOnNewTurn(); reached != "" {
		d.abort(v1.PhaseError, v1.ReasonLimitReached, reached)
		return
	}
	s := d.status
	if s.Phase != v1.PhasePending {
		d.enter(v1.PhaseInProgress, "", "")
	}
	d.take(d.inbox().Accepted)
	s.Usage.Turns++
	d.openUsageDay()
	s.LastResume = new(waking.Resume)
	s.Turn = &v1.Turn{Number: turnNumber(s) + 1, State: v1.TurnDue, Since: d.stamp(), InputsThrough: d.inbox().Taken}
	if s.Execution != nil && !d.executionIs(v1.ExecutionStarting) {
		s.Execution.Crashes = 0
	}
	if d.executionIs(v1.ExecutionHibernating) {
		s.Execution.State = v1.ExecutionRunning
	}
}

// widenTurn adds what is pending to a turn that no worker can have seen yet.
func (d *decision) widenTurn() {
	turn := d.status.Turn
	if turn != nil && turn.State == v1.TurnDue && !d.executionIs(v1.ExecutionRunning) {
		d.take(d.inbox().Accepted)
		turn.InputsThrough = d.inbox().Taken
	}
}

// takeUpTurn notes that the worker has begun the open turn.
func (d *decision) takeUpTurn() {
	if !turnOpen(d.status) {
		return
	}
	d.status.Turn.State = v1.TurnTaken
	if d.status.Phase == v1.PhasePending {
		d.enter(v1.PhaseInProgress, "", "")
		d.status.Turn.Since = d.stamp()
	}
}

// endTurn applies the agent's own ending of the open turn.
func (d *decision) endTurn(ended *pb.TurnEnded) {
	d.closeTurn()
	d.status.Execution.Crashes = 0
	switch outcome := ended.GetOutcome().(type) {
	case *pb.TurnEnded_Yielded_:
		d.yield(outcome.Yielded.GetCall())
	case *pb.TurnEnded_Stopped_:
		d.succeed(v1.ReasonTurnEnded, outcome.Stopped.GetText(), "")
	case *pb.TurnEnded_Finished_:
		if outcome.Finished.GetSuccess() {
			d.succeed(v1.ReasonTaskFinished, outcome.Finished.GetSummary(), outcome.Finished.GetOutput())
		} else {
			d.conclude(v1.PhaseError, v1.ReasonTaskFailed, outcome.Finished.GetSummary())
		}
	case *pb.TurnEnded_Question_:
		d.block(v1.BlockedOnQuestion, outcome.Question.GetId(), outcome.Question.GetText())
	case *pb.TurnEnded_ApprovalRequest_:
		d.block(v1.BlockedOnApproval, outcome.ApprovalRequest.GetId(), outcome.ApprovalRequest.GetText())
	case *pb.TurnEnded_OverBudget_:
		d.blockOnBudget(outcome.OverBudget)
	case *pb.TurnEnded_Failure:
		d.conclude(v1.PhaseError, failureReason(outcome.Failure), outcome.Failure.GetMessage())
	default:
		d.conclude(v1.PhaseError, v1.ReasonWorkerFailed, "the worker ended its turn in a way that this operator does not know")
	}
}

func (d *decision) conclude(phase v1.Phase, reason, result string) {
	d.end(phase, reason, result)
	d.status.Result = cut(result, maxResultBytes)
}

func (d *decision) block(kind v1.BlockedKind, id, text string) {
	d.end(v1.PhaseBlocked, string(kind), text)
	d.status.BlockedAction = &v1.BlockedAction{ID: cut(id, maxIDBytes), Kind: kind, Text: cut(text, maxResultBytes)}
}

func (d *decision) closeTurn() {
	if !turnOpen(d.status) {
		return
	}
	d.countWorkingTime()
	d.status.Turn.Paused = false
	d.status.Turn.State = v1.TurnEnded
}

// IsWaking reports whether a worker that is ready has yet to take up a new turn. The bookkeeping
// of a wake waits until it has, so that it does not compete with the agent's first step.
func IsWaking(s *v1.AgentRunStatus) bool {
	return s.Phase == v1.PhaseInProgress && s.Turn != nil && s.Turn.State == v1.TurnDue && s.Execution != nil && s.Execution.State == v1.ExecutionRunning
}

func turnOpen(s *v1.AgentRunStatus) bool {
	return s.Turn != nil && s.Turn.State != v1.TurnEnded
}

func turnNumber(s *v1.AgentRunStatus) int32 {
	if s.Turn == nil {
		return 0
	}
	return s.Turn.Number
}
