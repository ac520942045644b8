package worker

import (
	"context"
	"errors"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// leaveAfter asks to leave once delay has passed, unless stateCtx ends first. If
// the run agrees, the feed ends the execution.
func (w *worker) leaveAfter(
	executionCtx, stateCtx context.Context, delay time.Duration, cause pb.ReportRequest_Leaving_Cause, state *pb.RunState,
) error {
	for ; rest(stateCtx, time.After(delay)); delay = askAgainAfter {
		w.suspendAgent(executionCtx)
		// Files change at rest too, as when someone has a shell in the pod.
		w.saveOverlay(executionCtx)
		if err := w.storeWithFiles(executionCtx); err != nil {
			return err
		}
		if _, err := w.reportLeaving(executionCtx, cause, state); err != nil {
			return err
		}
	}
	return nil
}

// terminate saves what a replacement needs, and tells the run that its pod is going.
func (w *worker) terminate(ctx context.Context) error {
	w.Log.Printf("%v", errTerminated)
	w.reporter.endWork()
	if err := w.saveForReplacement(ctx); err != nil {
		w.Log.Printf("the last checkpoint was not stored: %v", err)
	}
	state, _ := w.feed.latest()
	state, err := w.reportLeaving(ctx, pb.ReportRequest_Leaving_CAUSE_TERMINATED, state)
	if err != nil {
		w.Log.Printf("the run was not told that its worker is leaving: %v", err)
	} else if state.GetMode() != pb.RunState_MODE_EXIT {
		return errNotReleased
	}
	return errOver
}

// errNotReleased gives a non-zero exit when the signal is not from the pod's deletion.
// The kubelet shows a pod that it evicted as Succeeded, with no reason, if it exits with 0.
var errNotReleased = errors.New("stopped by a signal, though the pod was not deleted")

func (w *worker) saveForReplacement(ctx context.Context) error {
	// A slow store must leave time for the report.
	ctx, cancel := context.WithTimeout(ctx, w.Grace*3/4)
	defer cancel()
	summary := w.journal.Summary()
	switch {
	case w.agent == nil:
		// Set-up did not end, so the files may be only a part of the last checkpoint.
		return nil
	case summary.MidTurn() && w.restartsTurns() && !w.turnWasStopped(ctx):
		return w.journal.Flush(ctx)
	}
	var closed []*pb.Entry
	for _, call := range summary.OpenCalls {
		if !transcript.AwaitsInput(call) {
			closed = append(closed, transcript.Close(call, false))
		}
	}
	err := w.storeWithFiles(ctx, closed...)
	w.suspendAgent(ctx)
	if err != nil {
		return err
	}
	// This comes last, since it may be large, and time may run out.
	w.saveOverlay(ctx)
	return w.storeWithFiles(ctx)
}

// turnWasStopped reports whether the run has ended the open turn, as on a cancel, so that nobody will
// begin it anew. It asks, since a cancelled run's pod may get its signal before the worker gets the news.
func (w *worker) turnWasStopped(ctx context.Context) bool {
	state, _ := w.reporter.report(ctx, &pb.ReportRequest{})
	return state.GetStoreFirst()
}

func (w *worker) reportLeaving(ctx context.Context, cause pb.ReportRequest_Leaving_Cause, state *pb.RunState) (*pb.RunState, error) {
	return w.reporter.report(ctx, &pb.ReportRequest{
		Event: &pb.ReportRequest_Leaving_{Leaving: &pb.ReportRequest_Leaving{Cause: cause, Turn: state.GetTurn()}},
	})
}
