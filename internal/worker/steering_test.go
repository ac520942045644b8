package worker_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// AskBudget allows two model calls.
func (g *gateway) AskBudget(ctx context.Context, request *connect.Request[pb.AskBudgetRequest]) (*connect.Response[pb.AskBudgetResponse], error) {
	return unary(ctx, g, func(response *pb.AskBudgetResponse) error {
		if request.Msg.GetUsage().GetModelCalls() >= 2 {
			response.Refusal = &pb.TurnEnded_OverBudget{Reason: "BudgetSpent"}
		}
		return nil
	})
}

func TestABudgetEndsTheTurnBeforeTheCallThatItRefuses(t *testing.T) {
	t.Parallel()
	for budgeted, want := range map[bool]int64{true: 2, false: 5} {
		r := newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
			for range 5 {
				if err := turn.BeforeModelCall(ctx); err != nil {
					return nil, err
				}
				turn.Record(&pb.Entry{Kind: &pb.Entry_Usage{Usage: &pb.Usage{ModelCalls: 1}}})
			}
			return stopped("done"), nil
		}).tell(pb.Input_KIND_PROMPT, "go")
		r.budgeted = budgeted
		r.start()
		equal(t, "whether the budget ended the turn", r.lastEnding().GetOverBudget() != nil, budgeted)
		equal(t, "model calls", r.lastReport().GetProgress().GetUsage().GetModelCalls(), want)
	}
}

func TestAnInterruptAnswersEveryCallKeepsTheFilesAndStaysInTheTurn(t *testing.T) {
	t.Parallel()
	running, queued := &pb.ToolUse{Id: "1", Name: "running"}, &pb.ToolUse{Id: "2", Name: "queued"}
	r := newRun(t, func(ctx context.Context, turn agent.Turn, dir string) (*pb.TurnEnded, error) {
		if len(turn.Inputs()) > 1 {
			return stopped("heard"), nil
		}
		must(t, os.WriteFile(filepath.Join(dir, "half"), nil, 0o600))
		turn.Record(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{
			{Kind: &pb.ModelResponse_Block_ToolUse{ToolUse: running}}, {Kind: &pb.ModelResponse_Block_ToolUse{ToolUse: queued}},
		}}}}, transcript.Call(transcript.FunctionCall(running)))
		<-ctx.Done()
		return nil, ctx.Err()
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.start()
	r.until("the call is stored", func() bool { return storyOf(r.entries()) == "execution1 ready turn1 <go> running" })
	r.tell(pb.Input_KIND_USER, "by the way")
	r.edit(func() { r.accept(&pb.Input{Kind: pb.Input_KIND_USER, Text: "stop", Interrupt: true}) })
	equal(t, "the ending", r.lastEnding().GetStopped().GetText(), "heard")
	equal(t, "the transcript", r.story(), "execution1 ready turn1 <go> running =error =error checkpoint <by the way> <stop> end")
}

func TestASuccessNeedsAnOutputThatMatches(t *testing.T) {
	t.Parallel()
	for arguments, want := range map[string]string{
		`{"summary":"s","output":{"count": 9007199254740993}}`: `{"count":9007199254740993}`,
		`{"summary":"s","output":{"count":"three"}}`:           "not accepted",
		`{"summary":"s"}`:                       "needs an output",
		`{"summary":"gave up","success":false}`: "gave up",
	} {
		r := newRun(t, callFirst("finish_task", arguments)).tell(pb.Input_KIND_PROMPT, "go")
		r.config.OutputSchema = `{"type":"object","properties":{"count":{"type":"integer"}}}`
		r.start()
		ending := r.lastEnding()
		contains(t, "the ending", ending.GetFinished().GetOutput()+ending.GetFinished().GetSummary()+ending.GetStopped().GetText(), want)
	}
}

func TestAResumedTurnReadsWhatWasSentWhileItHadNoWorker(t *testing.T) {
	t.Parallel()
	r := newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		err := turn.BeforeModelCall(ctx)
		return stopped(turn.Inputs()[len(turn.Inputs())-1].GetText()), err
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.edit(r.advance)
	r.store(&pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: 1}}}, &pb.Entry{Kind: &pb.Entry_Input{Input: r.inbox[0]}})
	r.tell(pb.Input_KIND_USER, "do not push")
	// The inputs are late: the first connection after the end of set-up fails too.
	late := true
	r.before = func(call string) error {
		if call == "Watch" && late {
			late = len(r.reports) == 0
			return refusal(connect.CodeUnavailable, "not yet")
		}
		return nil
	}
	r.start()
	equal(t, "the last input that the agent read", r.lastEnding().GetStopped().GetText(), "do not push")
	equal(t, "the turn in which it did", r.lastEnding().GetNumber(), 1)
}
