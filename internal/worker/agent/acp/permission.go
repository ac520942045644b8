package acp

import (
	"context"
	"encoding/json"
	"slices"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// heldCall is one of the agent's own calls, which waits to hear whether it may run.
type heldCall struct {
	// call is nil if a hook asked, since the agent reports the call only as it runs.
	call *toolCall
	use  *pb.ToolUse
	// answer lets the call run if refusal is empty.
	answer func(refusal string)
}

// needsApproval takes the two ways to change a file for one, as ACP's kinds do.
func (a *Agent) needsApproval(name string) bool {
	if name == preset.EditFile || name == preset.WriteFile {
		return a.approvals.Match(preset.EditFile) || a.approvals.Match(preset.WriteFile)
	}
	return a.approvals.Match(name)
}

func (t *turn) onPermissionRequest(ctx context.Context, request *jsonrpc.Request, cancelled bool) (*pb.TurnEnded, error) {
	process := t.running.link
	var params protocol.RequestPermissionRequest
	if err := json.Unmarshal(request.Params, &params); err != nil {
		process.Refuse(request.ID, jsonrpc.CodeInvalidParams, err.Error())
		return nil, nil
	}
	if cancelled {
		params.Options = nil
	}
	answer := func(refusal string) {
		link.Reply(process, request.ID, protocol.RequestPermissionResponse{Outcome: t.choose(params.Options, refusal == "")})
	}
	call := t.track(params.ToolCall)
	call.asked = true
	if cancelled || t.isServed(call) {
		answer("")
		return nil, nil
	}
	return t.decide(ctx, &heldCall{call: call, use: t.useOf(call), answer: answer})
}

// choose goes by kind, since the options' ids are each agent's own.
func (t *turn) choose(options []protocol.PermissionOption, allow bool) protocol.RequestPermissionOutcome {
	kinds := []protocol.PermissionOptionKind{protocol.PermissionOptionKindRejectOnce}
	if allow {
		kinds[0] = protocol.PermissionOptionKindAllowOnce
	}
	if allow && !t.approvals.GuardTools() {
		kinds = append(kinds, protocol.PermissionOptionKindAllowAlways)
	}
	for _, kind := range kinds {
		if i := slices.IndexFunc(options, func(option protocol.PermissionOption) bool { return option.Kind == kind }); i >= 0 {
			return protocol.RequestPermissionOutcome{Selected: &protocol.RequestPermissionOutcomeSelected{OptionId: options[i].OptionId}}
		}
	}
	return protocol.RequestPermissionOutcome{Cancelled: &protocol.RequestPermissionOutcomeCancelled{}}
}

// onCheck answers the hook of an agent that does not ask for permission.
func (t *turn) onCheck(ctx context.Context, check toolserver.Call) (*pb.TurnEnded, error) {
	answer := func(refusal string) { check.Answer(&pb.ToolOutput{Text: refusal, IsError: refusal != ""}) }
	call := &toolCall{name: check.Name, rawInput: json.RawMessage(check.Arguments)}
	if t.isServed(call) {
		answer("")
		return nil, nil
	}
	return t.decide(ctx, &heldCall{use: t.useOf(call), answer: answer})
}

// decide answers for a call, or holds it and ends the turn for a user to answer.
func (t *turn) decide(ctx context.Context, held *heldCall) (*pb.TurnEnded, error) {
	t.recordText()
	if !t.needsApproval(held.use.GetName()) || approval.IsExcepted(t.options.Config, held.use) {
		return nil, t.allow(ctx, held)
	}
	text, err := approval.Describe(held.use)
	switch {
	case t.ending != nil:
		t.deny(held, "Not run: an earlier call has ended the turn.")
	case err != nil:
		t.deny(held, err.Error())
		t.untold += note(err.Error())
	case text == t.granted:
		t.granted = ""
		return nil, t.allow(ctx, held)
	default:
		t.running.held = held
		return approval.Request(held.use.GetId(), text), nil
	}
	return nil, nil
}

// allow lets a call run once it is stored.
func (t *turn) allow(ctx context.Context, held *heldCall) error {
	if held.call != nil {
		t.recordCall(held.call)
	}
	err := t.worker.Flush(ctx)
	if err == nil {
		held.answer("")
	}
	return err
}

func (t *turn) deny(held *heldCall, reason string) {
	if held.call != nil {
		held.call.settled = true
	}
	t.refuse(held.use, reason)
	held.answer(reason)
}
