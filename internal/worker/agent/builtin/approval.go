package builtin

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"agentrun.dev/agentrun/internal/worker/agent/approval"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (t *turn) needsApproval(use *pb.ToolUse) bool {
	_, actsHere := t.toolbox.own[use.GetName()]
	return t.approvals.Match(use.GetName()) && !approval.IsExcepted(t.config, use) || t.confines != nil && actsHere && !t.confines(use)
}

// approvalID names one use of the latest answer, the same in every execution.
func (t *turn) approvalID(use *pb.ToolUse) string {
	sum := sha256.Sum256(fmt.Appendln(nil, t.config.GetRunName(), t.history.Latest().Index, use.GetId(), use.GetName(), use.GetArguments()))
	return fmt.Sprintf("call-%x", sum[:6])
}

// decisionOn returns this turn's input that approves or denies use, or nil.
func (t *turn) decisionOn(use *pb.ToolUse) *pb.Input {
	return approval.Decision(t.worker.Inputs(), t.approvalID(use))
}

// requestApproval ends the turn, unless the user could not see all of the call.
func (t *turn) requestApproval(use *pb.ToolUse) *pb.TurnEnded {
	text, err := approval.Describe(use)
	if err != nil {
		t.worker.Record(refusals(err.Error(), use)...)
		return nil
	}
	return approval.Request(t.approvalID(use), text)
}

// recordDenial also drops the rest of the answer, which counted on the denied call.
func (t *turn) recordDenial(denied *pb.ToolUse, unanswered []*pb.ToolUse, reason string) {
	rest := slices.DeleteFunc(unanswered, func(use *pb.ToolUse) bool { return use == denied })
	t.worker.Record(append(refusals(approval.Denial(reason), denied), refusals("Not run: the user denied another call of the same answer.", rest...)...)...)
}
