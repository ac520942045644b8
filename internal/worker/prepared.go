package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// A worker that waits for another asks again after a pause that grows between these.
const (
	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// The kubelet looks at its containers once a second, so the wait for an image's digest is short.
	longestImagePause = 80 * time.Millisecond
)

// errUnusable says that what another run prepared has to be made again.
var errUnusable = errors.New("what was prepared cannot be used")

// errOtherRecipe says that an install was made with other settings, or in another image.
var errOtherRecipe = errors.New("the install is not this pod's")

// startingCheckpoint is empty if the execution starts by cloning.
func (w *worker) startingCheckpoint() string {
	return cmp.Or(w.journal.Summary().Checkpoint, w.config.GetWorkspace().GetBaseCheckpoint())
}

// isFresh reports whether no agent, and no person, has had the files that the execution starts with.
func (w *worker) isFresh() bool {
	return w.startingCheckpoint() == "" && w.journal.Summary().Handoff == nil
}

// step is a part of set-up that one run can do for all others.
type step struct {
	request *pb.FindPreparedRequest
	use     func(found *pb.FindPreparedResponse) error
	// build does the work. With share, it returns what others can use of it.
	build func(recipe string, share bool) (*pb.Prepared, error)
}

// once uses what another run has made of a step, waits while one makes it, or does the work.
func (w *worker) once(ctx context.Context, s step) error {
	s.request.Fresh = w.isFresh()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		found, err := w.Gateway.FindPrepared(ctx, s.request)
		if err != nil {
			return workspaceError(err)
		}
		switch found.GetState() {
		case pb.FindPreparedResponse_STATE_READY:
			if err := s.use(found); errors.Is(err, errOtherRecipe) {
				continue
			} else if !errors.Is(err, errUnusable) {
				return err
			}
			// If its replacement is of no use either, the fault is with this run.
			s.request.Fresh, s.request.Broken = s.request.GetBroken() == "", found.GetId()
		case pb.FindPreparedResponse_STATE_BUILD:
			prepared, err := s.build(found.GetRecipe(), true)
			if err != nil {
				return err
			}
			return workspaceError(w.Gateway.SharePrepared(ctx, &pb.SharePreparedRequest{Id: found.GetId(), Prepared: prepared}))
		case pb.FindPreparedResponse_STATE_ALONE:
			_, err := s.build(found.GetRecipe(), false)
			return err
		case pb.FindPreparedResponse_STATE_UNSPECIFIED:
			if builder := found.GetBuilder(); builder != "" {
				w.reporter.setActivity("set-up: waiting for " + builder + ", which prepares the same workspace")
			}
			if !rest(ctx, time.After(pause)) {
				return context.Cause(ctx)
			}
		}
	}
}

// cloneOnce fills the workspace from the namespace's copy of its repositories, brought up to date.
func (w *worker) cloneOnce(ctx context.Context, request sandboxapi.PrepareRequest) (prepared sandboxapi.Prepared, err error) {
	err = w.once(ctx, step{
		request: &pb.FindPreparedRequest{Kind: pb.FindPreparedRequest_KIND_CLONE},
		use: func(found *pb.FindPreparedResponse) (err error) {
			shared := request
			shared.SharedClone = found.GetPrepared().GetCheckpoint()
			if prepared, err = sandboxapi.Prepare.Call(ctx, w.sandboxes.Agent, shared); err == nil && prepared.Unusable != "" {
				w.Log.Printf("set-up: the shared clone is made again: %s", prepared.Unusable)
				return errUnusable
			}
			return workspaceError(err)
		},
		build: func(_ string, share bool) (_ *pb.Prepared, err error) {
			if prepared, err = sandboxapi.Prepare.Call(ctx, w.sandboxes.Agent, request); err != nil || !share {
				return nil, workspaceError(err)
			}
			w.beginStep("Store the clone for other runs")
			stored, err := sandboxapi.CheckpointClone.Call(ctx, w.sandboxes.Agent, sandboxapi.None{})
			w.reporter.setActivity("")
			w.recordWarnings(stored)
			if stored.Excess != "" || len(stored.Warnings) > 0 {
				return &pb.Prepared{}, nil
			}
			return &pb.Prepared{Checkpoint: stored.ID}, workspaceError(err)
		},
	})
	return prepared, err
}

// install brings about the outcome of the install commands. It runs them only if neither
// the run's own checkpoint has that outcome, which is given as own, nor the namespace.
func (w *worker) install(ctx context.Context, own *pb.Install) error {
	config := w.config.GetWorkspace()
	if len(config.GetInstall()) == 0 {
		return nil
	}
	if own.GetLayer() != nil {
		if err := w.restoreInstall(ctx, own); !errors.Is(err, errUnusable) && !errors.Is(err, errOtherRecipe) {
			return err
		}
	}
	request := &pb.FindPreparedRequest{Kind: pb.FindPreparedRequest_KIND_INSTALL}
	if w.isFresh() {
		var err error
		if request.KeyFiles, err = sandboxapi.HashKeyFiles.Call(ctx, w.sandboxes.Agent, config.GetInstallKeyFiles()); err != nil {
			return workspaceError(err)
		}
	}
	return w.once(ctx, step{
		request: request,
		use: func(found *pb.FindPreparedResponse) error {
			return w.restoreInstall(ctx, &pb.Install{Recipe: found.GetRecipe(), Layer: found.GetPrepared().GetLayer()})
		},
		build: func(recipe string, _ bool) (*pb.Prepared, error) { return w.runInstall(ctx, recipe) },
	})
}

// recipeHolds waits until the gateway knows the digest of this pod's image, which is part of a recipe.
func (w *worker) recipeHolds(ctx context.Context, recipe string) (bool, error) {
	for pause := firstPause; ; pause = min(2*pause, longestImagePause) {
		found, err := w.Gateway.FindPrepared(ctx, &pb.FindPreparedRequest{Kind: pb.FindPreparedRequest_KIND_INSTALL})
		if err != nil || found.GetRecipe() != "" {
			return found.GetRecipe() == recipe, err
		}
		if !rest(ctx, time.After(pause)) {
			return false, context.Cause(ctx)
		}
	}
}

func (w *worker) restoreInstall(ctx context.Context, install *pb.Install) error {
	const description = "Restore what install made"
	w.beginStep(description)
	defer sandboxapi.RecipeHolds.Handle(w.sandboxes.Agent, w.recipeHolds)()
	restored, err := sandboxapi.RestoreInstall.Call(ctx, w.sandboxes.Agent, sandboxapi.RestoreInstallRequest{
		Install: sandboxapi.Proto[*pb.Install]{Message: install}, OnClone: w.isFresh(),
	})
	if err = workspaceError(err); err == nil && !restored {
		w.reporter.setActivity("")
		return errOtherRecipe
	}
	if failed, ok := errors.AsType[*failure](err); ok && failed.reason == workspace.ReasonDamaged {
		w.endStep(&pb.SetupStep{Description: description, Output: "It runs again, since " + failed.message})
		return errUnusable
	}
	w.endStep(&pb.SetupStep{Description: description, Failed: err != nil})
	return err
}

func (w *worker) runInstall(ctx context.Context, recipe string) (*pb.Prepared, error) {
	if _, err := sandboxapi.BeginInstall.Call(ctx, w.sandboxes.Agent, sandboxapi.None{}); err != nil {
		return nil, workspaceError(err)
	}
	for _, script := range w.config.GetWorkspace().GetInstall() {
		if err := w.runSetupCommand(ctx, script); err != nil {
			return nil, err
		}
	}
	const description = "Store what install made"
	w.beginStep(description)
	installed, err := sandboxapi.EndInstall.Call(ctx, w.sandboxes.Agent, recipe)
	if !w.isFresh() {
		installed.NotShared = ""
	}
	w.endStep(&pb.SetupStep{Description: description, Output: installed.NotShared, Failed: err != nil})
	if installed.NotShared != "" {
		return &pb.Prepared{}, nil
	}
	return &pb.Prepared{Layer: installed.Install.Message.GetLayer()}, workspaceError(err)
}
