package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

// InboxReconciler stores the inputs that a run's status carries, so that its next
// inputs need not wait for that. The next write of the status then drops them.
type InboxReconciler struct{ *Runs }

// Reconcile stores the batch that the run carries now.
func (r *InboxReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	r.wakes.giveWay(ctx)
	run := r.Cache.Get(req.NamespacedName)
	if run == nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, r.Store.StoreCarried(ctx, store.OwnerOf(run), run.Status.Ledger.Inbox)
}

// SetupWithManager has each batch stored once its worker has it, and at start-up.
func (r *InboxReconciler) SetupWithManager(mgr manager.Manager) error {
	carries := func(run *v1.AgentRun) bool { return run != nil && run.Status.Ledger.Inbox.Carried != nil }
	return builder.ControllerManagedBy(mgr).
		Named("inbox").
		WithOptions(backgroundStoreOptions()).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			known, err := r.Cache.Listen(ctx, func(_, after *v1.AgentRun) {
				if carries(after) && !agentrun.IsWaking(&after.Status) {
					queue.Add(requestFor(after))
				}
			})
			looks := startUpLooks{queue: queue, now: r.Clock.Now()}
			for _, run := range known {
				if carries(run) {
					looks.add(run)
				}
			}
			return err
		})).
		Complete(r)
}
