package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/metrics"
	"agentrun.dev/agentrun/internal/manager/store"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentbudgets/status,verbs=update

// budgetStatusDelay lets one write of a budget's status serve all the model calls of that long.
const budgetStatusDelay = 5 * time.Second

// BudgetReconciler keeps the status of budgets, a namespace at a time. The cap does not depend on it.
type BudgetReconciler struct{ *Runs }

// Reconcile brings the budgets of the request's namespace up to date.
func (r *BudgetReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	budgets, err := r.budgets(ctx, req.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(budgets) == 0 {
		metrics.SetBudgets(req.Namespace, nil)
		return reconcile.Result{}, nil
	}
	now, runs := r.Clock.Now(), r.Cache.List(req.Namespace)
	spent, err := r.Book.Spent(ctx, req.Namespace, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	var errs []error
	var next time.Time
	updated := make([]v1.AgentBudget, len(budgets))
	for i := range budgets {
		budget := &updated[i]
		budgets[i].DeepCopyInto(budget)
		status := agentrun.DecideBudget(budget, spent, runs, now)
		if next.IsZero() || status.PeriodEnd.Time.Before(next) {
			next = status.PeriodEnd.Time
		}
		errs = append(errs, r.writeBudgetStatus(ctx, budget, status))
	}
	metrics.SetBudgets(req.Namespace, updated)
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return revisit(next, now), nil
}

func (r *BudgetReconciler) writeBudgetStatus(ctx context.Context, budget *v1.AgentBudget, status v1.AgentBudgetStatus) error {
	before := budget.Status
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	budget.Status = status
	if err := r.Client.Status().Update(ctx, budget); err != nil {
		return client.IgnoreNotFound(err)
	}
	if status.State != cmp.Or(before.State, v1.BudgetAvailable) {
		kind := corev1.EventTypeWarning
		if status.State == v1.BudgetAvailable {
			kind = corev1.EventTypeNormal
		}
		r.Recorder.Eventf(budget, nil, kind, "Budget"+string(status.State), "Reconcile", "%s", status.Message)
	}
	return nil
}

// SetupWithManager has a namespace's budgets reconciled when one is edited, and a while after its runs have spent something.
func (r *BudgetReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("agentbudget").
		WithOptions(controllerOptions(2)).
		Watches(&v1.AgentBudget{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, budget client.Object) []reconcile.Request {
			return requests(budget, []string{""})
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(r.watchSpending)).
		Complete(r)
}

// watchSpending also records what every run's status shows. That makes up for a manager
// that stopped between writing a status and storing its record.
func (r *BudgetReconciler) watchSpending(ctx context.Context, queue requestQueue) error {
	known, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		run := cmp.Or(after, before)
		spent := after != nil && (before == nil || !agentrun.SameTokens(before.Status.Usage, after.Status.Usage))
		if spent {
			r.Book.Add(store.OwnerOf(run), agentrun.UsageRecord(run))
		}
		if spent || agentrun.BringsOwnModel(run) {
			queue.AddAfter(reconcile.Request{NamespacedName: sibling(run, "")}, budgetStatusDelay)
		}
	})
	for _, run := range known {
		r.Book.Add(store.OwnerOf(run), agentrun.UsageRecord(run))
	}
	return err
}

// runsHeldByBudget names the runs that a changed budget, or the price list, may let go on.
func (r *RunReconciler) runsHeldByBudget(ctx context.Context, changed client.Object) []reconcile.Request {
	namespaces := map[string]bool{changed.GetNamespace(): true}
	if changed.GetNamespace() == "" {
		// A cache that is serving watches answers without fail.
		budgets, _ := r.budgets(ctx, "")
		clear(namespaces)
		for i := range budgets {
			namespaces[budgets[i].Namespace] = true
		}
	}
	var held []reconcile.Request
	for namespace := range namespaces {
		for _, run := range r.Cache.List(namespace) {
			if agentrun.HeldByBudget(&run.Status) {
				held = append(held, requestFor(run))
			}
		}
	}
	return held
}

// setupSpending has every replica cache budgets and prices and store usage records, since any may serve a worker.
func setupSpending(ctx context.Context, mgr manager.Manager, runs *Runs) error {
	_, budgetsErr := mgr.GetCache().GetInformer(ctx, &v1.AgentBudget{})
	_, pricesErr := mgr.GetCache().GetInformer(ctx, &v1.AgentPriceList{})
	return errors.Join(budgetsErr, pricesErr, mgr.Add(runs.Book), (&BudgetReconciler{Runs: runs}).SetupWithManager(mgr))
}
