package worker

import (
	"context"
	"slices"

	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// record masks entries that this pod has made, and adds them to the transcript.
// Inputs skip it: they came from outside, and must reach the agent unchanged.
func (w *worker) record(entries ...*pb.Entry) {
	if w.lacksRun {
		return
	}
	w.readCredentials()
	masked := make([]*pb.Entry, len(entries))
	for i, entry := range entries {
		masked[i] = w.Masker.Entry(entry)
	}
	w.journal.Record(masked...)
}

// recordWithFiles is record, followed by a checkpoint if the files have changed.
func (w *worker) recordWithFiles(ctx context.Context, entries ...*pb.Entry) error {
	w.filesMu.Lock()
	defer w.filesMu.Unlock()
	id, err := w.checkpoint(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// The pod stays as after any ending, so a message can still have the agent clean up.
		if ending := entry.GetTurnEnded(); ending != nil && ending.GetFailure() == nil && w.excess != "" {
			ending.Outcome = agent.Failed(reasonLimitReached, "%s", w.excess).GetOutcome()
		}
	}
	if id != w.journal.Summary().Checkpoint {
		entries = append(slices.Clip(entries), &pb.Entry{Kind: &pb.Entry_Checkpoint{Checkpoint: &pb.Checkpoint{Id: id}}})
	}
	w.record(entries...)
	return nil
}

// storeWithFiles is recordWithFiles, and returns once all of it is stored.
func (w *worker) storeWithFiles(ctx context.Context, entries ...*pb.Entry) error {
	if err := w.recordWithFiles(ctx, entries...); err != nil {
		return err
	}
	return w.journal.Flush(ctx)
}

// restartsTurns reports whether the agent begins an interrupted turn anew, on the
// files that it began with. Then no checkpoint may be recorded in mid-turn.
func (w *worker) restartsTurns() bool { return len(w.config.GetCommand()) > 0 }

// logEntry leaves out the results of a command agent's calls, since `agentrun` prints those that matter.
func (w *worker) logEntry(entry *pb.Entry) {
	if entry.GetToolResult().GetOutput() == nil || len(w.config.GetCommand()) == 0 {
		w.Log.Entry(entry)
	}
}
