package worker

import (
	"context"
	"net/http/httptrace"
	"sync"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// takeTurn works on the turn that state says is open, and reports how it ended.
// If stateCtx ends first, it stops the agent and leaves the turn without an ending.
func (w *worker) takeTurn(executionCtx, stateCtx context.Context, state *pb.RunState) error {
	w.reporter.beginWork()
	defer w.reporter.endWork()
	stateCtx, awaitTaken := w.reportTaken(executionCtx, stateCtx, state.GetTurn())

	if summary := w.journal.Summary(); summary.Turn == state.GetTurn() && summary.Ending != nil {
		// An earlier execution stored the ending, and was lost before it said so.
		w.countRepeats(stateCtx, state)
	} else if ended, err := w.runAgent(executionCtx, stateCtx, state); !ended {
		return err
	}

	awaitTaken()
	w.reporter.endWork()
	_, err := w.reporter.report(executionCtx, &pb.ReportRequest{
		Event:       &pb.ReportRequest_TurnEnded{TurnEnded: w.journal.Summary().Ending},
		LeaveIfIdle: w.leavesWithEnding(),
	})
	return err
}

// leavesWithEnding reports whether the pod goes in the same step in which a turn's ending leaves the run idle.
func (w *worker) leavesWithEnding() bool { return w.IdleOnComplete == 0 && !w.hasResident() }

// reportTaken tells the run in the background, so that the agent need not wait. The report sets off
// several writes, so it follows the first request that the built-in agent sends under the returned
// context. The function that it returns waits for the answer.
func (w *worker) reportTaken(executionCtx, stateCtx context.Context, number int32) (_ context.Context, await func()) {
	if w.takenTurn == number {
		return stateCtx, func() {}
	}
	w.takenTurn = number
	report := sync.OnceFunc(func() {
		event := &pb.ReportRequest_TurnTaken_{TurnTaken: &pb.ReportRequest_TurnTaken{Number: number}}
		if _, err := w.reporter.report(executionCtx, &pb.ReportRequest{Event: event}); err != nil {
			w.end(err)
		}
	})
	// A model that cannot be reached must not make the worker look lost.
	holding, release := context.WithTimeout(stateCtx, progressEvery)
	if w.hasResident() || len(w.config.GetCommand()) > 0 {
		release()
	}
	w.background.Go(func() {
		defer release()
		<-holding.Done()
		report()
	})
	return httptrace.WithClientTrace(stateCtx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { release() }}), report
}

// runAgent reports whether the turn has an ending in the stored transcript.
func (w *worker) runAgent(executionCtx, stateCtx context.Context, state *pb.RunState) (bool, error) {
	if !w.awaitInputs(stateCtx, state) {
		return false, nil
	}
	w.beginTurn(stateCtx, state)
	ending, err := w.askAboutPushes(w.work(stateCtx, state))
	w.reporter.setActivity("")
	// An agent that is being stopped may take that for a failure of its own.
	if stateCtx.Err() != nil && (err != nil || ending.GetFailure() != nil) {
		return false, w.journal.Flush(executionCtx)
	}
	if err != nil {
		return false, err
	}
	ending.Number = state.GetTurn()
	if w.leavesWithEnding() && ending.GetYielded() == nil {
		w.saveOverlay(executionCtx)
	}
	err = w.storeWithFiles(executionCtx, &pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})
	return err == nil, err
}

// awaitInputs reports whether the inputs that state tells of arrived in time. They include any that came
// while the turn had no worker, which the agent must read before it acts again.
func (w *worker) awaitInputs(ctx context.Context, state *pb.RunState) bool {
	last := state.GetInputsAccepted()
	return w.journal.Summary().InputsThrough >= last || w.feed.awaitInput(ctx, last) == nil
}

// beginTurn records, as one segment, all that precedes the agent's first step.
func (w *worker) beginTurn(ctx context.Context, state *pb.RunState) {
	summary := w.journal.Summary()
	fresh := summary.Turn != state.GetTurn()

	var entries []*pb.Entry
	if fresh {
		entries = append(entries, &pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: state.GetTurn()}}})
	}
	for _, call := range summary.OpenCalls {
		// A wait that is open in an interrupted turn is not the one that timed out.
		entries = append(entries, transcript.Close(call, fresh && state.GetTimedOut()))
	}
	inputs := w.feed.takeInputs(func(input *pb.Input) bool { return input.GetNumber() <= state.GetTurnInputsThrough() })
	(&turn{worker: w, state: state}).settlePushes(ctx, inputs)
	w.journal.Record(append(entries, inputs...)...)
	// Secrets may have been rotated during the wait.
	w.readCredentials()
}

// countRepeats counts the inputs that an ended turn dropped as repeats. They left
// no trace in the transcript, and the run would take them for undelivered.
func (w *worker) countRepeats(ctx context.Context, state *pb.RunState) {
	w.awaitInputs(ctx, state)
	w.journal.Record(w.feed.takeInputs(func(input *pb.Input) bool { return w.journal.HasInput(input.GetId()) })...)
}
