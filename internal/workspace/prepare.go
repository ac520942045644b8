package workspace

import (
	"context"
	"fmt"
	"os"

	"agentrun.dev/agentrun/internal/workspace/remote"
)

// Step is a part of Prepare, such as one clone.
type Step struct {
	Description string
	// Done is false when the step begins. Output and Failed come with its end.
	Done   bool
	Output string
	Failed bool
}

// Prepare restores a checkpoint, or clones the repositories if its id is empty.
// It tells onStep, which may be nil, of each step's beginning and end.
func (w *Workspace) Prepare(ctx context.Context, checkpointID string, onStep func(Step)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if onStep == nil {
		onStep = func(Step) {}
	}
	return classify(w.prepare(ctx, checkpointID, onStep))
}

func (w *Workspace) prepare(ctx context.Context, checkpointID string, onStep func(Step)) error {
	if w.invalid != nil || w.opts.InPlace {
		return w.invalid
	}
	if err := w.configureGit(ctx); err != nil {
		return fmt.Errorf("configuring git: %w", err)
	}
	w.noteBeginning(ctx)
	if checkpointID != "" {
		return runStep(onStep, "Restore the workspace", func() (string, error) { return "", w.keeper.Restore(ctx, checkpointID) })
	}
	for _, repository := range w.repositories {
		err := runStep(onStep, cloneStep(repository), func() (string, error) {
			return repository.Clone(ctx, w.opts.Dir, w.env)
		})
		if err != nil {
			return err
		}
	}
	return w.markStart(ctx, onStep)
}

func (w *Workspace) configureGit(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	w.env, err = remote.Configure(ctx, remote.Settings{
		Workspace: w.opts.Dir, StateDir: w.opts.StateDir, Proxy: w.opts.Config.GetGitProxy(),
		UserName: w.opts.Config.GetGitUserName(), UserEmail: w.opts.Config.GetGitUserEmail(),
		Helper: []string{program, HelperCommand},
	})
	return err
}

func cloneStep(repository remote.Repository) string {
	return fmt.Sprintf("Clone %s into %s", repository.URL, repository.Dir)
}

func runStep(onStep func(Step), description string, work func() (output string, err error)) error {
	onStep(Step{Description: description})
	output, err := work()
	onStep(Step{Description: description, Done: true, Output: output, Failed: err != nil})
	return err
}
