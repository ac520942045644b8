package worker

import (
	"context"
	"errors"
	"fmt"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/client"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// toolError is for the agent to read and act on. The turn goes on.
type toolError string

func (e toolError) Error() string { return string(e) }

func (t *turn) Orchestrate(ctx context.Context, use *pb.ToolUse) (agent.Outcome, error) {
	// Whatever a tool sends on comes from these arguments, so this masks it all.
	t.worker.readCredentials()
	call := transcript.FunctionCall(&pb.ToolUse{
		Id:        plaintext.Valid(use.GetId()),
		Name:      plaintext.Valid(use.GetName()),
		Arguments: plaintext.Valid(t.worker.Masker.JSON(use.GetArguments())),
	})
	switch use.GetName() {
	case tools.WaitForEvents:
		return endTurnBy(ctx, t, call, t.wait)
	case tools.AskUser:
		return endTurnBy(ctx, t, call, t.ask)
	case tools.FinishTask:
		if t.worker.config.GetOutputSchema() != "" {
			return endTurnBy(ctx, t, call, t.finishWithOutput)
		}
		return endTurnBy(ctx, t, call, t.finish)
	case tools.RunAgents:
		return act(ctx, t, call, t.spawn)
	case tools.SendMessage:
		return act(ctx, t, call, t.send)
	case tools.MergeAgentChanges:
		return act(ctx, t, call, t.merge)
	case tools.OpenPullRequest:
		return act(ctx, t, call, t.openPullRequest)
	case tools.Comment:
		return act(ctx, t, call, t.comment)
	default:
		return t.refuse(call, toolError(fmt.Sprintf("%q is not an orchestration tool", use.GetName())))
	}
}

// act runs a tool that has side effects, once its call is stored.
func act[Args any](
	ctx context.Context, t *turn, call *pb.ToolCall, run func(context.Context, *pb.ToolUse, Args) (string, error),
) (agent.Outcome, error) {
	use := call.GetUse()
	args, err := tools.Decode[Args](use.GetArguments())
	if err != nil {
		return t.refuse(call, toolError(err.Error()))
	}
	t.Record(transcript.Call(call))
	if err := t.Flush(ctx); err != nil {
		return agent.Outcome{}, err
	}
	text, err := run(ctx, use, args)
	output, err := t.outputOf(text, err)
	if err != nil {
		return agent.Outcome{}, err
	}
	if use.GetName() == tools.MergeAgentChanges && !t.worker.restartsTurns() {
		return agent.Outcome{Output: output}, t.RecordWithFiles(ctx, transcript.Output(use.GetId(), output))
	}
	t.Record(transcript.Output(use.GetId(), output))
	return agent.Outcome{Output: output}, nil
}

// refuse records a call that did nothing, together with the reason.
func (t *turn) refuse(call *pb.ToolCall, reason error) (agent.Outcome, error) {
	output, err := t.outputOf("", reason)
	if err != nil {
		return agent.Outcome{}, err
	}
	t.Record(transcript.Call(call), transcript.Output(call.GetUse().GetId(), output))
	return agent.Outcome{Output: output}, nil
}

// outputOf returns what the agent reads of a tool's result, or the tool's error
// if that is not for the agent.
func (t *turn) outputOf(text string, err error) (*pb.ToolOutput, error) {
	if refusal := client.Refusal(err); refusal != nil && !superseded(err) {
		text = refusal.Message()
	} else if reason, ok := errors.AsType[toolError](err); ok {
		text = string(reason)
	} else if err != nil {
		return nil, err
	}
	return &pb.ToolOutput{Text: plaintext.Valid(t.worker.Masker.Mask(text)), IsError: err != nil}, nil
}
