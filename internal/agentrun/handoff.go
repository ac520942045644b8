package agentrun

import (
	"errors"
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	continuePrompt = "Continue"
	applyPrompt    = "Apply the workspace changes from my previous session."
)

// ErrNoExchange refuses the handoff of a conversation that has not begun.
var ErrNoExchange = errors.New("the conversation has not begun, so there is nothing to hand over: its agent has had no prompt or message")

// HandoffPrompt picks a handoff's prompt, for every entry point. It is empty if
// the new run has nothing to be told.
func HandoffPrompt(given string, source *pb.Handoff) (string, v1.InjectionPath) {
	switch {
	case !Blank(given):
		return given, v1.InjectionNone
	case source.GetActive() && source.GetWorkspaceChanges():
		return continuePrompt + ". " + applyPrompt, v1.InjectionContinue
	case source.GetActive():
		return continuePrompt, v1.InjectionContinue
	case source.GetWorkspaceChanges():
		return applyPrompt, v1.InjectionSnapshotRehydration
	}
	return "", v1.InjectionNone
}

// ActiveSource reports whether a run is mid-turn or blocked. A waiting run is not.
func ActiveSource(run *v1.AgentRun) bool {
	return turnOpen(&run.Status) || run.Status.Phase == v1.PhaseBlocked
}

// HandoffCopy is how the copying of a handoff's source went. One field is set.
type HandoffCopy struct {
	Receipt *pb.HandoffReceipt
	Fault   *Fault
}

// AwaitsHandoff reports whether a run is ready for the copy of its source, and lacks it.
func AwaitsHandoff(run *v1.AgentRun) bool {
	return lacksHandoff(run) && working(run.Status.Phase)
}

func lacksHandoff(run *v1.AgentRun) bool {
	return run.Spec.Handoff != nil && run.Status.Handoff == nil
}

// collectHandoff records a finished copy, together with the prompt that it supplies.
func (d *decision) collectHandoff() {
	receipt := d.Handoff.Receipt
	if receipt == nil || !lacksHandoff(d.self.Run) {
		return
	}
	s, given := d.status, d.self.Run.Spec.Prompt
	prompt, path := HandoffPrompt(given, receipt.GetHandoff())
	s.Handoff = &v1.HandoffStatus{InjectionPath: path, EmptyPrompt: Blank(given), WorkspaceChanges: receipt.GetHandoff().GetWorkspaceChanges()}
	s.Ledger.Segments, s.Ledger.BaseCheckpoint = receipt.GetSegments(), CheckpointID(receipt.GetCheckpoint())
	if path != v1.InjectionNone {
		s.InitialPrompt = prompt
		d.acceptPrompt("prompt", prompt)
	}
}

// holdForHandoff keeps a run from starting without its copy, or ends it if there can be none.
func (d *decision) holdForHandoff() {
	switch fault := d.Handoff.Fault; {
	case fault == nil:
		// The copy is under way. Why the last attempt failed, if one did, stands until the next has an outcome.
		if obstacle := d.status.Obstacle; obstacle != nil {
			d.fault = &Fault{Reason: obstacle.Reason, Message: obstacle.Message}
		}
	case fault.Final:
		d.abort(v1.PhaseError, fault.Reason, fault.Message)
	default:
		d.fault = fault
	}
}

// NewHandoff returns the handoff that a status write has recorded, or nil.
func NewHandoff(before, after *v1.AgentRunStatus) *v1.HandoffStatus {
	if before.Handoff != nil {
		return nil
	}
	return after.Handoff
}

func describeHandoff(handoff *v1.HandoffStatus) Change {
	return Change{Reason: v1.ReasonHandoff, Note: fmt.Sprintf("took over a conversation: emptyPrompt=%t injectionPath=%s workspaceChanges=%t",
		handoff.EmptyPrompt, handoff.InjectionPath, handoff.WorkspaceChanges)}
}
