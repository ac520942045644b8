package workspace

import (
	"cmp"
	"context"
	"path/filepath"

	"agentrun.dev/agentrun/internal/workspace/overlay"
)

// RestoreOverlay puts back what the agent had changed in ignored paths and in home, apart
// from the paths in skip. It must follow set-up directly, whose files are never stored. It
// returns what was not kept, in words for the agent.
func (w *Workspace) RestoreOverlay(ctx context.Context, home string, skip []string) (missing []string, err error) {
	if w.opts.InPlace {
		return nil, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	options := w.overlayOptions(home)
	options.Skip = skip
	w.overlay, missing, err = overlay.Restore(ctx, options)
	return missing, classify(err)
}

func (w *Workspace) overlayOptions(home string) overlay.Options {
	return overlay.Options{
		Workspace: w.opts.Dir, Home: home, StateDir: filepath.Join(w.opts.StateDir, "overlay"),
		MaxBytes:    min(cmp.Or(w.opts.Config.GetMaxBytes(), overlay.DefaultMaxBytes), overlay.DefaultMaxBytes),
		Checkpoints: w.keeper, Blobs: w.opts.Blobs,
	}
}

// SaveOverlay stores those changes, as part of the next Checkpoint.
func (w *Workspace) SaveOverlay(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.overlay == nil {
		return nil
	}
	return classify(w.overlay.Save(ctx))
}
