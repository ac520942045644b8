package worker

import (
	"context"
	"time"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// warmUp clones and installs for a run that is still to come, and returns once one has taken the pod.
func (w *worker) warmUp(executionCtx, agentCtx context.Context) (err error) {
	w.reporter.endWork()
	if w.config, err = w.Gateway.GetConfig(agentCtx); err != nil {
		return err
	}
	if err := w.joinContainers(executionCtx, agentCtx); err != nil {
		return err
	}
	if err := w.fillAndInstall(agentCtx); err != nil {
		return err
	}
	w.stopGitProxy()
	w.Log.Printf("prepared, and waiting for a run")
	run, err := w.Gateway.AwaitRun(agentCtx)
	if err != nil {
		return err
	}
	w.IdleOnComplete = time.Duration(run.GetIdleOnCompleteSeconds()) * time.Second
	w.preparedWith, w.lacksRun = w.config, false
	w.reporter.beginWork()
	return nil
}

// catchUp makes of what a warm pod has prepared what fillAndInstall would give its run now.
func (w *worker) catchUp(ctx context.Context) error {
	if was := w.preparedWith; was.GetHttpProxy() != w.config.GetHttpProxy() || was.GetHttpsProxy() != w.config.GetHttpsProxy() ||
		was.GetWorkspace().GetMaxBytes() != w.config.GetWorkspace().GetMaxBytes() {
		return failf(workerenv.ReasonWarmPodUnfit, "the operator's settings have changed")
	}
	if err := w.startGitProxy(); err != nil {
		return err
	}
	const description = "Bring the warm pod up to date"
	w.beginStep(description)
	unfit, err := sandboxapi.CatchUp.Call(ctx, w.sandboxes.Agent, sandboxapi.CatchUpRequest{
		RunName: w.config.GetRunName(), Config: sandboxapi.Proto[*pb.WorkspaceConfig]{Message: w.config.GetWorkspace()}, Checkpoint: w.startingCheckpoint(),
	})
	w.endStep(&pb.SetupStep{Description: description, Output: unfit, Failed: err != nil || unfit != ""})
	if unfit != "" {
		return failf(workerenv.ReasonWarmPodUnfit, "%s", unfit)
	}
	return workspaceError(err)
}
