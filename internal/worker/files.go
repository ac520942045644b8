package worker

import (
	"cmp"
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
	summary := w.journal.Summary()
	prepared, err := sandboxapi.Prepare.Call(ctx, w.sandboxes.Agent, sandboxapi.PrepareRequest{
		Config:     sandboxapi.Proto[*pb.WorkspaceConfig]{Message: w.config.GetWorkspace()},
		Handoff:    sandboxapi.Proto[*pb.Handoff]{Message: summary.Handoff},
		Checkpoint: cmp.Or(summary.Checkpoint, w.config.GetWorkspace().GetBaseCheckpoint()),
	})
	return prepared, workspaceError(err)
}

// checkpoint stores the files, and returns an id that stays the same while they do. Its caller holds filesMu.
func (w *worker) checkpoint(ctx context.Context) (string, error) {
	stored, err := sandboxapi.Checkpoint.Call(ctx, w.sandboxes.Agent, sandboxapi.None{})
	if err != nil {
		return "", workspaceError(err)
	}
	for _, warning := range stored.Warnings {
		w.record(transcript.Notice(warning))
	}
	// The agent hears of an excess once, while it can still act. Its sizes change with each step.
	if stored.Excess != "" && w.excess == "" {
		w.record(noteForModel(stored.Excess + ". Do that before your turn ends, or the run fails."))
	}
	w.excess = stored.Excess
	return stored.ID, nil
}
