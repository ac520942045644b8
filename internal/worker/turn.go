package worker

import (
	"context"

	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// turn is what an agent sees of the worker during one turn.
type turn struct {
	worker *worker
	state  *pb.RunState
	// open is the call that would end the turn, if it stays open.
	open *pb.ToolCall
}

var _ agent.Turn = (*turn)(nil)

func (t *turn) Number() int32                   { return t.state.GetTurn() }
func (t *turn) Transcript() []*pb.Entry         { return t.worker.journal.Entries() }
func (t *turn) Inputs() []*pb.Input             { return t.worker.journal.Summary().Inputs }
func (t *turn) Record(entries ...*pb.Entry)     { t.worker.record(entries...) }
func (t *turn) Flush(ctx context.Context) error { return t.worker.journal.Flush(ctx) }
func (t *turn) SetActivity(text string)         { t.worker.reporter.setActivity(text) }

func (t *turn) RecordWithFiles(ctx context.Context, entries ...*pb.Entry) error {
	return t.worker.recordWithFiles(ctx, entries...)
}

func (t *turn) BeforeModelCall(ctx context.Context) error {
	if t.worker.pushApprovals.Wanted() && !t.worker.hasResident() {
		return errPushWanted
	}
	if err := t.checkTreeTokens(ctx); err != nil {
		return err
	}
	if err := t.worker.askBudget(ctx); err != nil || t.worker.hasResident() {
		return err
	}
	if inputs := t.worker.feed.takeInputs(func(*pb.Input) bool { return true }); len(inputs) > 0 {
		t.worker.journal.Record(inputs...)
	}
	return t.worker.placeFiles(ctx)
}

// checkTreeTokens asks the run for more tokens once the allowance is used up.
func (t *turn) checkTreeTokens(ctx context.Context) error {
	reporter := t.worker.reporter
	if reporter.mayCallModel() {
		return nil
	}
	// A report counts only what is stored.
	if err := t.Flush(ctx); err != nil {
		return err
	}
	state, err := reporter.report(ctx, &pb.ReportRequest{})
	switch {
	case err != nil:
		return err
	case !sameStep(state, t.state):
		// The feed has this state too, and so the turn's context is about to end.
		<-ctx.Done()
		return context.Cause(ctx)
	case !reporter.mayCallModel():
		return failf(reasonLimitReached, "maxTreeTokens: the tree has used all of its tokens")
	}
	return nil
}
