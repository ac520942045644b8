package controllers

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

// saveDelay lets one copy serve the many writes of a run that is at work. A restore
// takes what such a copy lacks from the transcript.
const saveDelay = time.Second

// BackupReconciler keeps a copy of each run's status in the store. Backups of a
// cluster leave status out, so this is what a restored run goes on from.
type BackupReconciler struct{ *Runs }

// Reconcile saves the run's latest status.
func (r *BackupReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	r.wakes.giveWay(ctx)
	run := r.Cache.Get(req.NamespacedName)
	if !hasStatusToSave(run) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, r.saveStatus(ctx, run)
}

func hasStatusToSave(run *v1.AgentRun) bool {
	return run != nil && run.Status.Phase != "" && !agentrun.AwaitsRestore(run)
}

// SetupWithManager has each status saved after it has changed, and at start-up.
func (r *BackupReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("backup").
		WithOptions(backgroundStoreOptions()).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			known, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
				switch {
				case !hasStatusToSave(after), hasStatusToSave(before) && before.Status.Ledger.Revision == after.Status.Ledger.Revision:
				case hasStatusToSave(before) && after.Status.Phase == v1.PhaseInProgress:
					queue.AddAfter(requestFor(after), saveDelay)
				default:
					queue.Add(requestFor(after))
				}
			})
			looks := startUpLooks{queue: queue, now: r.Clock.Now()}
			for _, run := range known {
				looks.add(run)
			}
			return err
		})).
		Complete(r)
}

func (r *Runs) saveStatus(ctx context.Context, run *v1.AgentRun) error {
	return r.Store.SaveStatus(ctx, store.OwnerOf(run), &store.SavedStatus{Name: run.Name, Cluster: r.ClusterUID, Time: r.Clock.Now(), Status: run.Status})
}

// loadStatus returns what was saved of the run with this ID, or nil unless that run had this name.
func (r *Runs) loadStatus(ctx context.Context, key types.NamespacedName, id types.UID) (*store.SavedStatus, error) {
	if id == "" {
		return nil, nil
	}
	saved, err := r.Store.LoadStatus(ctx, store.Owner{Namespace: key.Namespace, UID: id})
	if saved == nil || saved.Name != key.Name {
		return nil, err
	}
	return saved, nil
}

// loadAnnotatedStatus returns what was saved of the run that an annotation says this one is, or nil.
func (r *Runs) loadAnnotatedStatus(ctx context.Context, run metav1.Object) (*store.SavedStatus, error) {
	return r.loadStatus(ctx, sibling(run, run.GetName()), agentrun.AnnotatedID(run))
}

// loadBackup reads what a run that awaits its restore goes on from.
func (r *Runs) loadBackup(ctx context.Context, run *v1.AgentRun) agentrun.Backup {
	saved, err := r.loadAnnotatedStatus(ctx, run)
	if err != nil {
		return agentrun.Backup{Fault: store.Cause(err)}
	}
	if saved == nil {
		return agentrun.Backup{}
	}
	backup := agentrun.Backup{Status: &saved.Status, SavedAt: saved.Time}
	owner := store.Owner{Namespace: run.Namespace, UID: agentrun.AnnotatedID(run)}
	for segment, err := range r.Store.Segments(ctx, owner, saved.Status.Ledger.Segments, 0) {
		// A damaged transcript is for the run's next worker to report.
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return agentrun.Backup{Fault: store.Cause(err)}
		}
		for _, entry := range segment.GetEntries() {
			if entry.GetInput() != nil || entry.GetTurnStarted() != nil {
				backup.Entries = append(backup.Entries, entry)
			}
		}
	}
	return backup
}
