package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttemplates/status,verbs=patch

// TemplateReconciler says in each template's status whether a pod can be built from it.
// The API server cannot tell, since podTemplate has no schema.
type TemplateReconciler struct {
	*Runs
	Pods workerpod.Options
}

// Reconcile checks a template's spec.
func (r *TemplateReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	template, err := getIfExists[v1.AgentTemplate](ctx, r.Live, req.NamespacedName)
	if template == nil {
		return reconcile.Result{}, err
	}
	_, fault := r.Pods.Build(agentrun.SampleRun(template))
	checked := template.DeepCopy()
	agentrun.SetTemplateConditions(checked, fault, r.Clock.Now())
	if equality.Semantic.DeepEqual(checked.Status, template.Status) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.Client.Status().Patch(ctx, checked, client.MergeFrom(template)))
}

// SetupWithManager has a template checked whenever its spec changes.
func (r *TemplateReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		For(&v1.AgentTemplate{}, builder.OnlyMetadata, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controllerOptions(1)).
		Complete(r)
}
