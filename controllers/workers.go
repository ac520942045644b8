package controllers

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/system/grace"
)

// reportGrace is how long a report goes on after its worker has hung up.
const reportGrace = 10 * time.Second

// Authorize returns the run that a worker serves, or agentrun.ErrNotCurrent.
func (r *Runs) Authorize(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error) {
	if !r.Cache.Synced() {
		return nil, errBehind
	}
	run := r.Cache.Get(worker.Run)
	if worker.HasEnded(run) {
		return nil, agentrun.ErrNotCurrent
	}
	if !worker.Serves(run) {
		// A worker that is refused exits, so it is refused only on a live read.
		if _, err := r.Fresh(ctx, worker); err != nil {
			return nil, err
		}
		if run = r.Cache.Get(worker.Run); !worker.Serves(run) {
			return nil, errBehind
		}
	}
	if run.Status.Execution.PodUID == "" {
		if _, err := r.latestPod(ctx, run, &worker); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// Fresh reads live the run that a worker serves, or returns agentrun.ErrNotCurrent.
func (r *Runs) Fresh(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error) {
	run, err := r.refresh(ctx, worker.Run, worker.RunUID)
	if err == nil && !worker.Serves(run) {
		return nil, agentrun.ErrNotCurrent
	}
	return run, forWorker(err)
}

// Family returns a worker's run in its tree.
func (r *Runs) Family(ctx context.Context, worker agentrun.Worker) (*agentrun.Node, error) {
	node, err := r.family(ctx, worker.Run)
	if err == nil && !worker.Serves(node.Run) {
		return nil, agentrun.ErrNotCurrent
	}
	return node, forWorker(err)
}

// Report applies what a worker did, and returns the run as it is then stored.
func (r *Runs) Report(ctx context.Context, worker agentrun.Worker, report agentrun.Report) (*agentrun.Node, agentrun.Plan, error) {
	if own, ok := report.(agentrun.WorkerReport); ok && own.GetTurnTaken() != nil {
		leave := r.takeUps.enter(ctx)
		defer leave()
		r.wakes.giveWay(ctx)
	}
	// A worker's watch may tell it of its ending before the API server has answered the write. If its
	// exit cut the write off, the status would be stored without its Events, metrics and spans.
	ctx, cancel := grace.Outlive(ctx, reportGrace, context.Canceled)
	defer cancel()
	step, err := r.advance(ctx, worker.Run, callerFacts{worker: &worker, report: report})
	if err == nil && !step.StatusChanged {
		// A report changes nothing if it is a repeat, or if the cached run is too old to have
		// its turn. Without a write no conflict tells the two apart, so the run is read live.
		var run *v1.AgentRun
		if run, err = r.refresh(ctx, worker.Run, worker.RunUID); err == nil && run.ResourceVersion != step.node.Run.ResourceVersion {
			step, err = r.advance(ctx, worker.Run, callerFacts{worker: &worker, report: report})
		}
	}
	if err == nil && step.node.HasUnheardEnding() {
		// No manager may be leading, and the child may be deleted before one does. Its
		// parent then finds the ending in the store. If this fails, the leader saves it.
		if err := r.saveStatus(ctx, step.node.Run); err != nil {
			log.FromContext(ctx).Error(err, "Cannot save a child's ending yet")
		}
	}
	return step.node, step.Plan, forWorker(err)
}

// Lookup returns a run as the API server has it, or nil.
func (r *Runs) Lookup(ctx context.Context, key types.NamespacedName) (*v1.AgentRun, error) {
	return getIfExists[v1.AgentRun](ctx, r.Live, key)
}

// Cached returns a run as this manager last saw it, or nil. It must not be changed.
func (r *Runs) Cached(key types.NamespacedName) *v1.AgentRun { return r.Cache.Get(key) }

// Watch signals after a run has changed, until stop is called.
func (r *Runs) Watch(key types.NamespacedName) (changed <-chan struct{}, stop func()) {
	return r.Cache.Watch(key)
}

func forWorker(err error) error {
	if errors.Is(err, errRunGone) {
		return agentrun.ErrNotCurrent
	}
	return err
}
