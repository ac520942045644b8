package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

const (
	// sweepDelay lets one sweep serve the deletion of a whole tree.
	sweepDelay = 2 * time.Second
	// sweepDelayPerRun is added, since a sweep lists all runs of its namespace.
	sweepDelayPerRun = 5 * time.Millisecond
	// sweepInterval catches expired uploads, and what a worker stored in the instant
	// that its run was deleted.
	sweepInterval = time.Hour
)

// SweepReconciler removes the stored data of deleted runs, a namespace at a time.
// It stands in for a finalizer, which would make deletion depend on the manager.
type SweepReconciler struct {
	*Runs
	// Namespaces are the ones that this operator serves. Empty means all.
	Namespaces []string
}

// Reconcile sweeps the request's namespace. A request without one finds them all.
func (r *SweepReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if req.Namespace != "" {
		return reconcile.Result{}, r.sweep(ctx, req.Namespace)
	}
	stored, err := r.Store.Namespaces(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, namespace := range stored {
		if len(r.Namespaces) > 0 && !slices.Contains(r.Namespaces, namespace) {
			continue
		}
		if err := r.sweep(ctx, namespace); err != nil {
			return reconcile.Result{}, err
		}
	}
	if err := r.sweepAttachments(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: sweepInterval}, nil
}

// sweepAttachments removes the files that people uploaded, once they have expired. Runs have their own copies.
func (r *SweepReconciler) sweepAttachments(ctx context.Context) error {
	namespaces, err := r.Store.AttachmentNamespaces(ctx)
	for _, namespace := range namespaces {
		_, sweepErr := r.Store.SweepAttachments(ctx, namespace, r.Clock.Now())
		err = errors.Join(err, sweepErr)
	}
	return err
}

func (r *SweepReconciler) sweep(ctx context.Context, namespace string) error {
	// The store is listed first: a run exists before its data, so one that the
	// later live read lacks is gone.
	owners, err := r.Store.Owners(ctx, namespace)
	if err != nil {
		return err
	}
	orphans := sets.New(slices.DeleteFunc(owners, func(uid types.UID) bool { return store.IsLiveUpload(uid, r.Clock.Now()) })...)
	for _, run := range r.Cache.List(namespace) {
		orphans.Delete(agentrun.ID(run), agentrun.TreeUID(run))
		// A deleted child's last ending may be nowhere else until its parent has dropped it.
		for _, child := range run.Status.Children {
			orphans.Delete(child.UID)
		}
	}
	if orphans.Len() == 0 {
		return nil
	}
	live, err := r.liveRuns(ctx, namespace)
	if err != nil {
		return fmt.Errorf("confirming that runs are gone: %w", err)
	}
	for _, run := range live {
		orphans.Delete(run.UID)
	}
	// A warm pod stores what it prepares under its own UID.
	var warm corev1.PodList
	if err := r.Live.List(ctx, &warm, client.InNamespace(namespace), client.HasLabels{v1.WarmPoolLabel}); err != nil {
		return err
	}
	for _, pod := range warm.Items {
		orphans.Delete(pod.UID)
	}
	restoring, err := r.treesBeingRestored(ctx, live)
	if err != nil {
		return err
	}
	for uid := range orphans {
		owner := store.Owner{Namespace: namespace, UID: uid}
		saved, err := r.Store.LoadStatus(ctx, owner)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		// A run that was last in another cluster was not deleted in this one. It may still be restored here.
		if restoring.Has(uid) || saved != nil && (saved.Cluster != r.ClusterUID || restoring.Has(saved.Status.Ledger.RootUID)) {
			continue
		}
		if err := r.Store.Remove(ctx, owner); err != nil {
			return err
		}
		log.FromContext(ctx).V(1).Info("Removed the stored data of a deleted run", "uid", uid)
	}
	return nil
}

func (r *SweepReconciler) liveRuns(ctx context.Context, namespace string) ([]*metav1.PartialObjectMetadata, error) {
	var runs metav1.PartialObjectMetadataList
	runs.SetGroupVersionKind(v1.GroupVersion.WithKind("AgentRunList"))
	err := r.Live.List(ctx, &runs, client.InNamespace(namespace))
	return pointersTo(runs.Items), err
}

// treesBeingRestored returns the IDs of the runs whose restore is recent or still to come,
// and those of their roots. The rest of such a tree may be created at any moment.
func (r *SweepReconciler) treesBeingRestored(ctx context.Context, live []*metav1.PartialObjectMetadata) (sets.Set[types.UID], error) {
	trees := sets.New[types.UID]()
	for _, run := range live {
		id := agentrun.AnnotatedID(run)
		if id == "" || id == run.UID {
			continue
		}
		if cached := r.Cache.Get(client.ObjectKeyFromObject(run)); cached != nil && cached.UID == run.UID && !agentrun.AwaitsRestore(cached) {
			if agentrun.IsNewlyRestored(cached, r.Clock.Now()) {
				trees.Insert(agentrun.ID(cached), agentrun.TreeUID(cached))
			}
			continue
		}
		switch saved, err := r.loadAnnotatedStatus(ctx, run); {
		case errors.Is(err, store.ErrDamaged):
			trees.Insert(id)
		case err != nil:
			return nil, err
		case saved != nil:
			trees.Insert(id, cmp.Or(saved.Status.Ledger.RootUID, id))
		}
	}
	return trees, nil
}

// SetupWithManager sweeps at start-up, and after each deletion of a run.
func (r *SweepReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("sweep").
		WithOptions(controllerOptions(1)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			_, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
				if after == nil {
					delay := sweepDelay + time.Duration(r.Cache.Count(before.Namespace))*sweepDelayPerRun
					queue.AddAfter(reconcile.Request{NamespacedName: sibling(before, "")}, delay)
				}
			})
			queue.Add(reconcile.Request{})
			return err
		})).
		Complete(r)
}
