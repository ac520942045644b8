package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttemplates/status;agenttemplates/finalizers,verbs=update

// TemplateReconciler keeps each template's warm pods, and says in its status whether a pod
// can be built from it. The API server cannot tell, since podTemplate has no schema.
type TemplateReconciler struct{ *Runs }

// Reconcile reads live, since a stale count would give a pool too many pods.
func (r *TemplateReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	template, err := getIfExists[v1.AgentTemplate](ctx, r.Live, req.NamespacedName)
	if template == nil || template.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	pods, observed, err := r.gatherPool(ctx, template)
	if err != nil {
		return reconcile.Result{}, err
	}
	fingerprint, fault := r.Pods.Fingerprint(&template.Spec.Settings)
	plan := agentrun.DecidePool(template, fingerprint, observed, r.Clock.Now())
	// Status is written even after a failure, since a new pod that it does not list is deleted.
	err = r.changePool(ctx, template, plan, pods)
	next := template.DeepCopy()
	agentrun.SetTemplateConditions(next, fault, r.Clock.Now())
	plan.Record(next)
	if !equality.Semantic.DeepEqual(next.Status, template.Status) {
		err = errors.Join(err, client.IgnoreNotFound(r.Client.Status().Update(ctx, next)))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return revisit(plan.RevisitAt, r.Clock.Now()), nil
}

func (r *TemplateReconciler) gatherPool(ctx context.Context, template *v1.AgentTemplate) (byName map[string]*corev1.Pod, observed []agentrun.WarmPod, err error) {
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.InNamespace(template.Namespace), client.MatchingLabels{v1.WarmPoolLabel: workerpod.PoolLabel(template), v1.RunLabel: ""}); err != nil {
		return nil, nil, err
	}
	byName, sample := map[string]*corev1.Pod{}, agentrun.SampleRun(template.Namespace, &template.Spec.Settings).Run
	for _, pod := range pointersTo(pods.Items) {
		if !metav1.IsControlledBy(pod, template) {
			continue
		}
		warm := workerpod.ObserveWarm(pod)
		if err := r.consultEvents(ctx, pod, sample, &warm.Pod); err != nil {
			return nil, nil, err
		}
		byName[pod.Name], observed = pod, append(observed, warm)
	}
	return byName, observed, nil
}

func (r *TemplateReconciler) changePool(ctx context.Context, template *v1.AgentTemplate, plan *agentrun.PoolPlan, pods map[string]*corev1.Pod) error {
	for _, unwanted := range plan.Delete {
		// The version spares a pod that a run has taken since.
		pod := pods[unwanted.Name]
		if err := ignoreChanged(r.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})); err != nil {
			return err
		}
	}
	for _, failures := range plan.Create {
		pod, refusal, err := r.createPod(ctx, func(pods workerpod.Options) (*corev1.Pod, error) { return pods.BuildWarm(template, failures) })
		if refusal != nil {
			plan.Refused(refusal)
		}
		if refusal != nil || err != nil {
			return err
		}
		plan.Created(workerpod.ObserveWarm(pod))
	}
	return nil
}

// SetupWithManager has a template reconciled whenever its spec or its pool changes.
func (r *TemplateReconciler) SetupWithManager(mgr manager.Manager) error {
	stillInPool := predicate.Funcs{UpdateFunc: func(change event.UpdateEvent) bool { return agentrun.OwningRun(change.ObjectNew) == "" }}
	return builder.ControllerManagedBy(mgr).
		For(&v1.AgentTemplate{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(templateOfPod), builder.WithPredicates(stillInPool)).
		WatchesRawSource(source.Func(r.watchWarmStarts)).
		WithOptions(controllerOptions(4)).
		Complete(r)
}

func templateOfPod(_ context.Context, pod client.Object) []reconcile.Request {
	if name, uid := workerpod.PoolOf(pod); uid != "" {
		return requests(pod, []string{name})
	}
	return nil
}

// watchWarmStarts refills pools once a run has heard from the pod that it took. A new pod
// is much work for the cluster, and would slow the start that it follows.
func (r *TemplateReconciler) watchWarmStarts(ctx context.Context, queue requestQueue) error {
	_, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if !agentrun.IsTakingWarmPod(before) || agentrun.IsTakingWarmPod(after) {
			return
		}
		// The cache fails only while the manager stops.
		templates, _ := r.pools(ctx, before.Namespace)
		for _, template := range templates {
			queue.Add(requestFor(template))
		}
	})
	return err
}
