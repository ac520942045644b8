package controllers

import (
	"cmp"
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// SetupWithManager has a run reconciled whenever one of its facts changes.
func (r *RunReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("agentrun").
		WithOptions(controllerOptions(32)).
		WithEventFilter(newsOnly).
		WatchesRawSource(source.Func(r.watchRuns)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(runOfPod)).
		Watches(&v1.AgentMessage{}, handler.EnqueueRequestsFromMapFunc(r.runsOfMessage)).
		Watches(&v1.AgentTemplate{}, handler.EnqueueRequestsFromMapFunc(r.runsOfTemplate), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1.AgentBudget{}, handler.EnqueueRequestsFromMapFunc(r.runsHeldByBudget), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1.AgentPriceList{}, handler.EnqueueRequestsFromMapFunc(r.runsHeldByBudget)).
		Complete(r)
}

func (r *RunReconciler) watchRuns(ctx context.Context, queue requestQueue) error {
	// A standby that takes the lead may have sat through an outage of the API server.
	r.markUp()
	arrivals := newArrivals(r.Cache)
	go arrivals.admit(ctx, queue)
	known, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		run := cmp.Or(after, before)
		switch {
		case before == nil && isArrival(after):
			arrivals.add(run)
		case before != nil && before.Generation == run.Generation:
			queue.AddAfter(requestFor(run), gatheringTime(run))
		default:
			queue.Add(requestFor(run))
		}
		for _, request := range requests(run, r.Cache.Above(sibling(run, run.Spec.Parent))) {
			queue.AddAfter(request, gatheringTime(r.Cache.Get(request.NamespacedName)))
		}
		for _, request := range requests(run, r.descendantsAffected(before, after)) {
			queue.Add(request)
		}
	})
	looks := startUpLooks{queue: queue, now: r.Clock.Now()}
	for _, run := range known {
		if isArrival(run) {
			arrivals.add(run)
			continue
		}
		looks.add(run)
	}
	return err
}

// gatheringTime is how long a run lets changes of status in its tree gather. A write of its
// status costs in proportion to its children, so a wide parent must make few.
func gatheringTime(run *v1.AgentRun) time.Duration {
	const (
		narrow   = 100
		perChild = 200 * time.Microsecond
	)
	if run == nil {
		return 0
	}
	return time.Duration(max(len(run.Status.Children)-narrow, 0)) * perChild
}

// descendantsAffected names the runs below a changed one whose facts have changed with it.
func (r *RunReconciler) descendantsAffected(before, after *v1.AgentRun) []string {
	if before == nil || after == nil || before.Generation != after.Generation || !maps.Equal(before.Labels, after.Labels) ||
		(before.Status.Settings == nil) != (after.Status.Settings == nil) ||
		agentrun.WasRestored(&before.Status, &after.Status) || agentrun.Expires(before) && !agentrun.Expires(after) {
		return r.Cache.Below(client.ObjectKeyFromObject(cmp.Or(after, before)))
	}
	var names []string
	listed := sets.New(before.Status.Children...)
	for _, entry := range after.Status.Children {
		if !listed.Has(entry) {
			names = append(names, entry.Name)
		}
	}
	return names
}

func runOfPod(_ context.Context, pod client.Object) []reconcile.Request {
	if run := pod.GetLabels()[v1.RunLabel]; run != "" {
		return requests(pod, []string{run})
	}
	return nil
}

// runsOfMessage includes the ancestors, since input on its way keeps a tree from being done.
func (r *RunReconciler) runsOfMessage(_ context.Context, object client.Object) []reconcile.Request {
	return requests(object, r.Cache.Above(sibling(object, object.(*v1.AgentMessage).Spec.Run)))
}

func (r *RunReconciler) runsOfTemplate(_ context.Context, template client.Object) []reconcile.Request {
	var names []string
	for _, run := range r.Cache.List(template.GetNamespace()) {
		if agentrun.TemplateName(run) == template.GetName() {
			names = append(names, run.Name)
		}
	}
	return requests(template, names)
}

func requestFor(object client.Object) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}
}

func requests(beside metav1.Object, names []string) []reconcile.Request {
	all := make([]reconcile.Request, len(names))
	for i, name := range names {
		all[i].NamespacedName = types.NamespacedName{Namespace: beside.GetNamespace(), Name: name}
	}
	return all
}
