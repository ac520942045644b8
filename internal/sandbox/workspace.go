//go:build unix

package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/workspace"
)

func (s *sandbox) prepare(ctx context.Context, request sandboxapi.PrepareRequest) (sandboxapi.Prepared, error) {
	for _, program := range []string{"sh", "git"} {
		if !hasProgram(program) {
			return sandboxapi.Prepared{}, sandboxapi.Final(workerenv.ReasonImageUnsuitable, workerenv.MissingProgram(program))
		}
	}
	files := workspace.New(workspace.Options{
		Dir:      s.Dir,
		StateDir: filepath.Join(s.StateDir, "workspace"),
		Config:   request.Config.Message,
		Blobs:    blobs{s.worker},
		Masker:   s.Masker,
		Warn:     s.warn,
		Handoff:  request.Handoff.Message,
		InPlace:  s.InPlace,
		Warm:     request.Warm,
	})
	onStep := func(step workspace.Step) {
		// If the worker is gone, so is the need to tell it.
		_, _ = sandboxapi.ReportStep.Call(ctx, s.worker, sandboxapi.Step{Description: step.Description, Done: step.Done, Output: step.Output, Failed: step.Failed})
	}
	prepared := sandboxapi.Prepared{SnapshotDir: files.SnapshotDir()}
	var err error
	if request.SharedClone != "" {
		prepared.Unusable, err = files.PrepareFromClone(ctx, request.SharedClone, onStep)
	} else {
		err = files.Prepare(ctx, request.Checkpoint, onStep)
	}
	prepared.Install.Message = files.Install()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workspace, s.addedEnv = files, files.Env()
	return prepared, withReason(err)
}

func (s *sandbox) catchUp(ctx context.Context, request sandboxapi.CatchUpRequest) (unfit string, err error) {
	// A new pod either does better, or fails with the true cause.
	if err := s.files().CatchUp(ctx, request.Config.Message, request.Checkpoint); err != nil {
		return err.Error(), ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addedEnv = append(slices.Clip(s.workspace.Env()), workerenv.RunName+"="+request.RunName)
	return "", nil
}

// files returns the workspace, which the worker has had prepared.
func (s *sandbox) files() *workspace.Workspace {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workspace
}

func (s *sandbox) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, text)
}

func (s *sandbox) checkpoint(ctx context.Context, _ sandboxapi.None) (sandboxapi.Stored, error) {
	return s.stored(s.files().Checkpoint(ctx))
}

func (s *sandbox) checkpointClone(ctx context.Context, _ sandboxapi.None) (sandboxapi.Stored, error) {
	return s.stored(s.files().CheckpointClone(ctx))
}

func (s *sandbox) stored(id string, err error) (sandboxapi.Stored, error) {
	stored := sandboxapi.Stored{ID: id}
	if final, ok := errors.AsType[*workspace.Error](err); ok && final.Reason == workspace.ReasonTooLarge {
		stored.Excess = final.Error()
	} else if err != nil {
		return stored, withReason(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored.Warnings, s.warnings = s.warnings, nil
	return stored, nil
}

func (s *sandbox) merge(ctx context.Context, request sandboxapi.MergeRequest) (sandboxapi.Merged, error) {
	result, err := s.files().Merge(ctx, request.Child, request.Base, request.Theirs)
	return sandboxapi.Merged{Report: result.Report, Conflicted: len(result.Conflicts) > 0}, withReason(err)
}

// withReason lets the reason of a workspace's error reach the worker.
func withReason(err error) error {
	if final, ok := errors.AsType[*workspace.Error](err); ok {
		return sandboxapi.Final(final.Reason, final.Err)
	}
	return err
}
