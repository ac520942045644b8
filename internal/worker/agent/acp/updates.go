package acp

import (
	"context"
	"encoding/json"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxTextBytes is how much an agent may say before that is recorded.
const maxTextBytes = 1 << 20

// onUpdate records an update, and reports whether it ended a tool call. One that
// is malformed or of an unknown kind is passed over, as the protocol asks.
func (t *turn) onUpdate(ctx context.Context, params json.RawMessage) (finished bool, err error) {
	notification, ok := decode[struct{ Update json.RawMessage }](params)
	if !ok || t.running.replaying {
		return false, nil
	}
	switch kind, _ := decode[struct{ SessionUpdate string }](notification.Update); kind.SessionUpdate {
	case "agent_message_chunk":
		if chunk, ok := decode[protocol.SessionUpdateAgentMessageChunk](notification.Update); ok && chunk.Content.Text != nil {
			t.draft.Add(strings.TrimSuffix(chunk.Content.Text.Text, modelproxy.LastWord))
			if t.text.WriteString(chunk.Content.Text.Text); t.text.Len() > maxTextBytes {
				t.recordText()
			}
		}
	case "plan":
		if plan, ok := decode[protocol.SessionUpdatePlan](notification.Update); ok {
			t.recordPlan(plan.Entries)
		}
	case "tool_call", "tool_call_update":
		if update, ok := decode[protocol.ToolCallUpdate](notification.Update); ok {
			return t.onToolUpdate(ctx, update)
		}
	}
	return false, nil
}

func decode[T any](data json.RawMessage) (value T, ok bool) {
	err := json.Unmarshal(data, &value)
	return value, err == nil
}

func (t *turn) recordText() {
	t.draft.End()
	if text := strings.TrimSpace(strings.ReplaceAll(t.text.String(), modelproxy.LastWord, "")); text != "" {
		t.said = text
		blocks := []*pb.ModelResponse_Block{model.TextBlock(text)}
		t.worker.Record(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: blocks}}})
	}
	t.text.Reset()
}

func (t *turn) recordPlan(entries []protocol.PlanEntry) {
	t.recordText()
	plan := &pb.Plan{}
	for _, entry := range entries {
		step := &pb.Plan_Step{Text: entry.Content}
		switch entry.Status {
		case protocol.PlanEntryStatusInProgress:
			step.State = pb.Plan_STATE_IN_PROGRESS
		case protocol.PlanEntryStatusCompleted:
			step.State = pb.Plan_STATE_DONE
		case protocol.PlanEntryStatusPending:
		}
		plan.Steps = append(plan.Steps, step)
	}
	t.worker.Record(&pb.Entry{Kind: &pb.Entry_Plan{Plan: plan}})
}

func (t *turn) onToolUpdate(ctx context.Context, update protocol.ToolCallUpdate) (finished bool, err error) {
	call := t.track(update)
	finished = call.status == protocol.ToolCallStatusCompleted || call.status == protocol.ToolCallStatusFailed
	if finished {
		delete(t.running.calls, update.ToolCallId)
	}
	switch {
	case call.settled || t.isServed(call):
	case finished:
		// Only a preset is known to ask before each call that needs it.
		if name := t.nameOf(call); !call.asked && t.needsApproval(name) && t.options.Config.GetAcp().GetPreset() == "" &&
			!approval.IsExcepted(t.options.Config, t.useOf(call)) {
			t.notice("%s needs approval, but the agent did not ask before this call", name)
		}
		t.recordCall(call)
		t.worker.SetActivity("")
		result := transcript.Output(call.use.GetId(), call.output(t.options.Masker))
		if call.use.GetName() != preset.ReadFile {
			return true, t.worker.RecordWithFiles(ctx, result)
		}
		t.worker.Record(result)
	case call.status == protocol.ToolCallStatusInProgress && hasFields(call.rawInput) && !t.needsApproval(t.nameOf(call)):
		t.recordCall(call)
	}
	return finished, nil
}

// recordCall records one of the agent's own calls, once in a turn.
func (t *turn) recordCall(call *toolCall) {
	if call.use != nil {
		return
	}
	t.recordText()
	call.use = t.useOf(call)
	t.worker.Record(transcript.Call(transcript.FunctionCall(call.use)))
	t.worker.SetActivity("running " + call.use.GetName() + " " + call.title)
}

// closeCalls closes the calls that the agent has left open.
func (t *turn) closeCalls() {
	for _, call := range t.running.calls {
		if call.use != nil && !call.settled {
			t.worker.Record(transcript.Close(transcript.FunctionCall(call.use), false))
		}
	}
	clear(t.running.calls)
}
