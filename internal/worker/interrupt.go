package worker

import (
	"context"
	"errors"
	"slices"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var errInterrupted = errors.New("a user has interrupted the agent")

const (
	stoppedByUser = "The user interrupted this call, so it may have done none, part or all of its work. Their message follows."
	skippedByUser = "Not run: the user interrupted you first. Their message follows."
)

// work runs the agent until its turn ends. A message that interrupts it stops what
// it is at, and it goes on in the same turn with that message in its transcript.
func (w *worker) work(ctx context.Context, state *pb.RunState) (*pb.TurnEnded, error) {
	for {
		if err := w.placeFiles(ctx); err != nil {
			return nil, err
		}
		attempt, stop := w.untilInterrupted(ctx)
		ending, err := w.agent.RunTurn(draft.Into(attempt, w.presenter.draft), &turn{worker: w, state: state})
		stop()
		// An agent that is being stopped may take that for a failure of its own.
		if stopped := err != nil || ending.GetFailure() != nil; !stopped || !errors.Is(context.Cause(attempt), errInterrupted) {
			return endIfOverBudget(ending, err)
		}
		if err := w.recordInterruption(ctx); err != nil {
			return nil, err
		}
	}
}

// untilInterrupted returns a context that ends once an input that interrupts is waiting in the feed.
func (w *worker) untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if w.feed.awaitState(ctx, func(*pb.RunState) bool { return w.feed.holdsInterrupt() }) == nil {
			cancel(errInterrupted)
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (f *feed) holdsInterrupt() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.inputs, (*pb.Input).GetInterrupt)
}

// recordInterruption answers every call that the agent had made or asked for, so that
// the next thing it does is to read the message. The files are kept as they are now.
func (w *worker) recordInterruption(ctx context.Context) error {
	var results []*pb.Entry
	answered := map[string]bool{}
	answer := func(use *pb.ToolUse, text string) {
		if use != nil && !answered[use.GetId()] {
			answered[use.GetId()] = true
			results = append(results, transcript.Output(use.GetId(), &pb.ToolOutput{Text: text, IsError: true}))
		}
	}
	for _, call := range w.journal.Summary().OpenCalls {
		answer(call.GetUse(), stoppedByUser)
	}
	for _, entry := range slices.Backward(w.journal.Entries()) {
		if result := entry.GetToolResult(); result != nil {
			answered[result.GetCallId()] = true
		}
		if response := entry.GetModelResponse(); response != nil {
			for _, block := range response.GetBlocks() {
				answer(block.GetToolUse(), skippedByUser)
			}
			break
		}
	}
	if w.restartsTurns() {
		w.record(results...)
	} else if err := w.recordWithFiles(ctx, results...); err != nil {
		return err
	}
	w.journal.Record(w.feed.takeInputs(func(*pb.Input) bool { return true })...)
	return w.journal.Flush(ctx)
}
