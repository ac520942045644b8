package acp

import (
	"context"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/worker/agent/approval"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// servedPrefix starts the id of a request to approve one of the toolbox's tools.
const servedPrefix = "tool"

// putOff ends the turn for a user to approve one of the toolbox's tools. The call
// cannot be held, since agents give up on an MCP call within minutes.
func (t *turn) putOff(use *pb.ToolUse) *pb.ToolOutput {
	text, err := approval.Describe(use)
	switch {
	case err != nil:
		return t.refuse(use, err.Error())
	case t.ending != nil:
		return t.refuse(use, "Not run: an earlier call has ended the turn.")
	case t.options.Masker.Mask(text) != text:
		return t.refuse(use, "Not run: this tool needs a user's approval, and a call that holds a secret cannot be shown to them.")
	}
	t.ending = approval.Request(newID(servedPrefix), text)
	return &pb.ToolOutput{Text: "Not run yet: this call needs a user's approval. Your turn ends here, and the next brings its result."}
}

// goOnFromApproval answers the call that the agent's process has been holding.
func (t *turn) goOnFromApproval(ctx context.Context) (*pb.TurnEnded, error) {
	held := t.running.held
	t.running.held = nil
	// The worker has closed these calls with their turn.
	for _, call := range t.running.calls {
		call.use = nil
	}
	if decision := approval.Decision(t.worker.Inputs(), held.use.GetId()); decision.GetApproval().GetApproved() {
		if err := t.allow(ctx, held); err != nil {
			return nil, err
		}
	} else {
		reason := approval.Denial(decision.GetText())
		t.deny(held, reason)
		// A refusal in ACP has no room for a reason.
		t.untold += note(held.use.GetName() + " " + held.use.GetArguments() + "\n" + reason)
	}
	t.untold += renderInputs(t.worker.Inputs())
	return t.converse(ctx)
}

// applyApproval acts on the answer to a request that no process holds.
func (t *turn) applyApproval(ctx context.Context) error {
	request := unanswered(t.worker.Transcript())
	decision := approval.Decision(t.worker.Inputs(), request.GetId())
	if request == nil || decision == nil || approval.IsForPush(request) {
		return nil
	}
	name, arguments, _ := strings.Cut(request.GetText(), " ")
	use := &pb.ToolUse{Id: newID("call"), Name: name, Arguments: arguments}
	var err error
	switch {
	case !decision.GetApproval().GetApproved():
		t.refuse(use, approval.Denial(decision.GetText()))
	case strings.HasPrefix(request.GetId(), servedPrefix):
		_, err = t.runTool(ctx, use)
	default:
		t.granted = request.GetText()
	}
	return err
}

// unanswered returns the request that ended the last turn, unless a call has been made since.
func unanswered(entries []*pb.Entry) *pb.TurnEnded_ApprovalRequest {
	for _, entry := range slices.Backward(entries) {
		if entry.GetToolCall() != nil || entry.GetTurnEnded() != nil {
			return entry.GetTurnEnded().GetApprovalRequest()
		}
	}
	return nil
}
