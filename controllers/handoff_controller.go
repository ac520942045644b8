package controllers

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/handoff"
)

// handoffRetry paces attempts at a copy, since no watch says when the store or the source is ready.
const handoffRetry = 3 * time.Second

// HandoffReconciler gives a run its copy of the conversation that it takes over. A
// copy can take minutes, so it is made outside the run's lock, where it holds up no cancel.
type HandoffReconciler struct{ *Runs }

// Reconcile makes one attempt at the copy, and puts the outcome into the run's status.
func (r *HandoffReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	run := r.Cache.Get(req.NamespacedName)
	if !needsCopy(run) {
		return reconcile.Result{}, nil
	}
	copying, stop := r.whileCopyIsNeeded(ctx, run)
	defer stop()
	outcome := handoff.Copier{Store: r.Store, Lookup: r.Lookup, Clock: r.Clock}.Copy(copying, run)
	if outcome.Receipt == nil && !needsCopy(r.Cache.Get(req.NamespacedName)) {
		return reconcile.Result{}, nil
	}
	step, err := r.advance(ctx, req.NamespacedName, callerFacts{runUID: run.UID, handoff: outcome})
	switch {
	case errors.Is(err, errRunGone):
		return reconcile.Result{}, nil
	case err == nil && needsCopy(step.node.Run):
		return reconcile.Result{RequeueAfter: handoffRetry}, nil
	}
	return reconcile.Result{}, err
}

func needsCopy(run *v1.AgentRun) bool {
	return run != nil && agentrun.AwaitsHandoff(run) && run.Spec.Cancel == "" && !agentrun.AwaitsRestore(run)
}

// whileCopyIsNeeded returns a context that ends when the run is cancelled or deleted.
func (r *HandoffReconciler) whileCopyIsNeeded(ctx context.Context, run *v1.AgentRun) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	key := client.ObjectKeyFromObject(run)
	changed, stop := r.Cache.Watch(key)
	go func() {
		defer stop()
		defer cancel()
		for ctx.Err() == nil && needsCopy(r.Cache.Get(key)) {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// SetupWithManager has a copy begun whenever a run comes to need one.
func (r *HandoffReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("handoff").
		WithOptions(controllerOptions(16)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			onChange := func(before, after *v1.AgentRun) {
				if needsCopy(after) && !needsCopy(before) {
					queue.Add(requestFor(after))
				}
			}
			known, err := r.Cache.Listen(ctx, onChange)
			for _, run := range known {
				onChange(nil, run)
			}
			return err
		})).
		Complete(r)
}
