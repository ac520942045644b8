package worker

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (w *worker) fillWorkspace(ctx context.Context) (sandboxapi.Prepared, error) {
	if err := w.startGitProxy(); err != nil {
		return sandboxapi.Prepared{}, err
	}
	defer sandboxapi.ReportStep.Handle(w.sandboxes.Agent, func(_ context.Context, step sandboxapi.Step) (sandboxapi.None, error) {
		if step.Done {
			w.endStep(&pb.SetupStep{Description: step.Description, Output: step.Output, Failed: step.Failed})
		} else {
			w.beginStep(step.Description)
		}
		return sandboxapi.None{}, nil
	})()
	request := sandboxapi.PrepareRequest{
		Config:     sandboxapi.Proto[*pb.WorkspaceConfig]{Message: w.config.GetWorkspace()},
		Handoff:    sandboxapi.Proto[*pb.Handoff]{Message: w.journal.Summary().Handoff},
		Checkpoint: w.startingCheckpoint(),
		Warm:       w.Warm,
	}
	if w.isFresh() && w.config.GetWorkspace().GetSharesClones() {
		return w.cloneOnce(ctx, request)
	}
	prepared, err := sandboxapi.Prepare.Call(ctx, w.sandboxes.Agent, request)
	return prepared, workspaceError(err)
}

// checkpoint stores the files, and returns an id that stays the same while they do. Its caller holds filesMu.
func (w *worker) checkpoint(ctx context.Context) (string, error) {
	stored, err := sandboxapi.Checkpoint.Call(ctx, w.sandboxes.Agent, sandboxapi.None{})
	if err != nil {
		return "", workspaceError(err)
	}
	w.recordWarnings(stored)
	// The agent hears of an excess once, while it can still act. Its sizes change with each step.
	if stored.Excess != "" && w.excess == "" {
		w.record(noteForModel(stored.Excess + ". Do that before your turn ends, or the run fails."))
	}
	w.excess = stored.Excess
	return stored.ID, nil
}

func (w *worker) recordWarnings(stored sandboxapi.Stored) {
	for _, warning := range stored.Warnings {
		w.record(transcript.Notice(warning))
	}
}
