package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// controllerOptions keep back-off short, since an error also drops a run's timers.
func controllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 3*time.Second),
	}
}

// backgroundStoreOptions are for writes that nothing waits for. While the store is down, every run is retried.
func backgroundStoreOptions() controller.Options {
	options := controllerOptions(4)
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, time.Minute)
	return options
}

// Setup adds the controllers to a manager that was made with CacheOptions.
func Setup(ctx context.Context, mgr manager.Manager, runs *Runs, namespaces []string) error {
	for _, index := range Indexes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, index.Object, index.Name, index.Extract); err != nil {
			return err
		}
	}
	// Every replica fills its run cache, leader or not, since any may serve a worker.
	informer, err := mgr.GetCache().GetInformer(ctx, &v1.AgentRun{})
	if err != nil {
		return err
	}
	pods, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return err
	}
	if _, err := pods.AddEventHandler(runs.podChangeHandler()); err != nil {
		return err
	}
	markLater, err := (&EvictionReconciler{Runs: runs}).SetupWithManager(mgr)
	if err != nil {
		return err
	}
	return errors.Join(
		runs.Cache.Follow(informer),
		(&RunReconciler{Runs: runs, MarkLater: markLater}).SetupWithManager(mgr),
		(&TemplateReconciler{Runs: runs}).SetupWithManager(mgr),
		(&MessageReconciler{Runs: runs}).SetupWithManager(mgr),
		(&HandoffReconciler{Runs: runs}).SetupWithManager(mgr),
		(&BackupReconciler{Runs: runs}).SetupWithManager(mgr),
		(&InboxReconciler{Runs: runs}).SetupWithManager(mgr),
		setupSpending(ctx, mgr, runs),
		(&SweepReconciler{Runs: runs, Namespaces: namespaces}).SetupWithManager(mgr),
	)
}
