package controllers

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// EvictionReconciler tells autoscalers which pods they may move. It has few workers of its own, since
// a pod is costly to patch, and each turn may take two patches that no wake should wait behind.
type EvictionReconciler struct{ *Runs }

// Reconcile decides afresh, so a mark that was overtaken while it waited costs nothing.
func (r *EvictionReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	r.wakes.giveWay(ctx)
	current, err := r.advance(ctx, req.NamespacedName, callerFacts{})
	if errors.Is(err, errRunGone) {
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if marked := current.remarkedPod(); marked != nil {
		err = r.Client.Patch(ctx, marked, client.MergeFrom(current.pod))
	}
	return reconcile.Result{}, ignoreChanged(err)
}

// SetupWithManager returns the function that has a run's pod marked. It may be called before the controller has started.
func (r *EvictionReconciler) SetupWithManager(mgr manager.Manager) (markLater func(reconcile.Request), err error) {
	const name = "eviction"
	options := controllerOptions(2)
	queue := priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = options.RateLimiter })
	options.Reconciler = r
	options.NewQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) requestQueue { return queue }
	_, err = controller.New(name, mgr, options)
	return queue.Add, err
}

// remarkedPod returns the pod with the mark that it should have, or nil if nothing needs to change.
func (s step) remarkedPod() *corev1.Pod {
	execution := s.node.Run.Status.Execution
	if s.pod == nil || s.pod.Name != execution.PodName || execution.State == v1.ExecutionEnded {
		return nil
	}
	marked := s.pod.DeepCopy()
	workerpod.MarkEvictable(marked, s.Evictable)
	if maps.Equal(marked.Annotations, s.pod.Annotations) {
		return nil
	}
	return marked
}
