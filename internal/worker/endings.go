package worker

import (
	"context"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// endTurnBy runs a tool that only says how the turn ends. Of several such calls
// in one turn, the last counts.
func endTurnBy[Args any](
	ctx context.Context, t *turn, call *pb.ToolCall, run func(context.Context, *pb.ToolUse, Args) (agent.Outcome, error),
) (agent.Outcome, error) {
	args, err := tools.Decode[Args](call.GetUse().GetArguments())
	if err != nil {
		return t.refuse(call, toolError(err.Error()))
	}
	outcome, err := run(ctx, call.GetUse(), args)
	if err != nil {
		return t.refuse(call, err)
	}
	if yielded := outcome.Ending.GetYielded(); yielded != nil {
		call = yielded.GetCall()
	}

	var entries []*pb.Entry
	if t.open != nil {
		entries = append(entries, transcript.Close(t.open, false))
	}
	entries, t.open = append(entries, transcript.Call(call)), call
	if !transcript.AwaitsInput(call) {
		entries, t.open = append(entries, transcript.Output(call.GetUse().GetId(), outcome.Output)), nil
	}
	if !t.worker.restartsTurns() {
		// Stored without the ending, the call would be lost on a replacement, which
		// would ask the model what to do next.
		t.worker.journal.Hold()
	}
	t.Record(entries...)
	return outcome, nil
}

func (t *turn) wait(ctx context.Context, use *pb.ToolUse, args tools.WaitForEventsArgs) (agent.Outcome, error) {
	wait := &pb.WaitForEvents{IdleTimeoutSeconds: args.IdleTimeoutSeconds}
	if args.Until == tools.UntilAllChildren {
		wait.Until = pb.WaitForEvents_UNTIL_ALL_CHILDREN
	}
	prepared, err := t.worker.Gateway.PrepareWait(ctx, &pb.PrepareWaitRequest{
		Use:           use,
		Wait:          wait,
		InputsThrough: t.worker.journal.Summary().InputsThrough,
	})
	if err != nil {
		return agent.Outcome{}, err
	}
	return agent.Outcome{
		Output: &pb.ToolOutput{Text: "When this turn ends, the run waits for events."},
		Ending: &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: prepared.GetCall()}}},
	}, nil
}

func (*turn) ask(_ context.Context, use *pb.ToolUse, args tools.AskUserArgs) (agent.Outcome, error) {
	if strings.TrimSpace(args.Question) == "" {
		return agent.Outcome{}, toolError("the question is empty")
	}
	return agent.Outcome{
		Output: &pb.ToolOutput{Text: "When this turn ends, the run waits for an answer."},
		Ending: &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: use.GetId(), Text: args.Question}}},
	}, nil
}

func (*turn) finish(_ context.Context, _ *pb.ToolUse, args tools.FinishTaskArgs) (agent.Outcome, error) {
	finished := &pb.TurnEnded_Finished{Summary: args.Summary, Success: args.Success == nil || *args.Success}
	text := "When this turn ends, the run has succeeded."
	if !finished.Success {
		text = "When this turn ends, the run has failed."
	}
	return agent.Outcome{
		Output: &pb.ToolOutput{Text: text},
		Ending: &pb.TurnEnded{Outcome: &pb.TurnEnded_Finished_{Finished: finished}},
	}, nil
}
