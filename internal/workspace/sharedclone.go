package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// PrepareFromClone is Prepare without a checkpoint, but it restores one of another run's fresh clone,
// and fetches only what is new. If that does not work it says why, and leaves the workspace empty.
func (w *Workspace) PrepareFromClone(ctx context.Context, clone string, onStep func(Step)) (unusable string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.invalid != nil {
		return "", classify(w.invalid)
	}
	if err := w.configureGit(ctx); err != nil {
		return "", classify(fmt.Errorf("configuring git: %w", err))
	}
	// Whatever stood there, as on a volume of the user's, must outlast a failure.
	present, err := os.ReadDir(w.opts.Dir)
	if err != nil {
		return "", err
	}
	if len(present) > 0 {
		return "", classify(w.prepare(ctx, "", onStep))
	}

	w.noteBeginning(ctx)
	onStep(Step{Description: "Restore the shared clone"})
	failure := w.keeper.Restore(ctx, clone)
	var done []Step
	for i := 0; i < len(w.repositories) && failure == nil; i++ {
		repository := w.repositories[i]
		step := Step{Description: cloneStep(repository)}
		onStep(step)
		step.Done, step.Output = true, "Fetched what is new since another run cloned it."
		failure, done = repository.Update(ctx, w.env), append(done, step)
	}
	if failure == nil {
		for _, step := range done {
			onStep(step)
		}
		return "", classify(w.markStart(ctx, onStep))
	}
	// This also takes the files from a run whose own credential could not fetch them.
	restored, err := os.ReadDir(w.opts.Dir)
	for _, entry := range restored {
		err = errors.Join(err, os.RemoveAll(filepath.Join(w.opts.Dir, entry.Name())))
	}
	return failure.Error(), errors.Join(err, ctx.Err())
}
