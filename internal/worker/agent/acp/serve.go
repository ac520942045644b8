package acp

import (
	"context"
	"encoding/json"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	"agentrun.dev/agentrun/internal/worker/mcpclient"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// onCall serves one of the toolbox's tools.
func (t *turn) onCall(ctx context.Context, call toolserver.Call) error {
	t.recordText()
	use := &pb.ToolUse{Id: newID("call"), Name: t.toolbox.fullName(call.Name), Arguments: without(t.preset.OwnArgument, call.Arguments)}
	var output *pb.ToolOutput
	var err error
	switch {
	case t.ending.GetApprovalRequest() != nil:
		output = t.refuse(use, "Not run: an earlier call waits for a user's approval.")
	case t.untold != "":
		output = t.refuse(use, "Not run: new input has arrived, which you are to read first.")
	case t.needsApproval(use.GetName()):
		output = t.putOff(use)
	default:
		output, err = t.runTool(ctx, use)
	}
	if err == nil {
		call.Answer(output)
	}
	return err
}

func without(name, arguments string) string {
	fields, _ := decode[map[string]json.RawMessage](json.RawMessage(arguments))
	if _, found := fields[name]; !found || name == "" {
		return arguments
	}
	delete(fields, name)
	return plaintext.JSON(fields)
}

func (t *turn) runTool(ctx context.Context, use *pb.ToolUse) (*pb.ToolOutput, error) {
	for _, tool := range t.toolbox.relayed {
		if tool.Name == use.GetName() {
			return t.relay(ctx, tool, use)
		}
	}
	outcome, err := t.worker.Orchestrate(ctx, use)
	if outcome.Ending != nil {
		t.ending = outcome.Ending
	}
	return outcome.Output, err
}

func (t *turn) relay(ctx context.Context, tool mcpclient.Tool, use *pb.ToolUse) (*pb.ToolOutput, error) {
	t.worker.Record(transcript.Call(transcript.FunctionCall(use)))
	if err := t.worker.Flush(ctx); err != nil {
		return nil, err
	}
	t.worker.SetActivity("running " + use.GetName())
	defer t.worker.SetActivity("")
	output := tool.Call(ctx, use.GetArguments())
	return output, t.worker.RecordWithFiles(ctx, transcript.Output(use.GetId(), output))
}

// refuse records a call that was not run.
func (t *turn) refuse(use *pb.ToolUse, reason string) *pb.ToolOutput {
	output := &pb.ToolOutput{Text: reason, IsError: true}
	t.worker.Record(transcript.Call(transcript.FunctionCall(use)), transcript.Output(use.GetId(), output))
	return output
}
