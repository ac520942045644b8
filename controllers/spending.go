package controllers

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentbudgets;agentpricelists,verbs=get;list;watch

// recountAfter is how soon a run that a budget holds is looked at again, if the store could not say what is spent.
const recountAfter = 5 * time.Second

// budgets returns shared objects, which must not be changed.
func (r *Runs) budgets(ctx context.Context, namespace string) ([]v1.AgentBudget, error) {
	var list v1.AgentBudgetList
	err := r.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// price returns nil for a run whose model has none.
func (r *Runs) price(ctx context.Context, run *v1.AgentRun) (*v1.ModelPrice, error) {
	if agentrun.ModelName(run) == "" {
		return nil, nil
	}
	var list v1.AgentPriceList
	err := r.Client.Get(ctx, client.ObjectKey{Name: v1.PriceListName}, &list, client.UnsafeDisableDeepCopy)
	return agentrun.PriceOf(run, list.Spec.Models), client.IgnoreNotFound(err)
}

// Budgeted reports whether a namespace's workers must ask before each model call. In doubt they must.
func (r *Runs) Budgeted(ctx context.Context, namespace string) bool {
	budgets, err := r.budgets(ctx, namespace)
	return err != nil || len(budgets) > 0
}

// AskBudget says why a worker may not call its model, or returns nil. The worker's totals are in
// the store before it gets an answer, so only each run's latest call can be unknown to any replica.
func (r *Runs) AskBudget(ctx context.Context, worker agentrun.Worker, used *pb.Usage) (*agentrun.BudgetHold, error) {
	run, err := r.Authorize(ctx, worker)
	if err != nil {
		return nil, err
	}
	if !agentrun.CountsToward(&run.Status, r.Clock.Now()) {
		// Midnight has passed during this turn, and only a report opens the new day.
		report := agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{Progress: &pb.Progress{Usage: used}}}
		node, _, err := r.Report(ctx, worker, report)
		if err != nil {
			return nil, err
		}
		run = node.Run
	}
	price, err := r.price(ctx, run)
	if err != nil {
		return nil, err
	}
	r.Book.Add(store.OwnerOf(run), agentrun.UsageRecordWith(run, used, price))
	return r.budgetHold(ctx, run, price)
}

func (r *Runs) budgetHold(ctx context.Context, run *v1.AgentRun, price *v1.ModelPrice) (*agentrun.BudgetHold, error) {
	budgets, err := r.budgets(ctx, run.Namespace)
	if err != nil || len(budgets) == 0 {
		return nil, err
	}
	now := r.Clock.Now()
	spent, err := r.Book.Spent(ctx, run.Namespace, now)
	if err != nil {
		return nil, err
	}
	return agentrun.HoldOf(run, price, budgets, spent, now), nil
}

// gatherSpending adds the price of the run's model and, if budgets have held the run, whether they still do.
func (r *Runs) gatherSpending(ctx context.Context, facts *agentrun.Facts) (err error) {
	run := facts.Node.Run
	if facts.Price, err = r.price(ctx, run); err != nil || !agentrun.HeldByBudget(&run.Status) {
		return err
	}
	if facts.BudgetHold, err = r.budgetHold(ctx, run, facts.Price); err != nil {
		// The run is still decided on, so that a cancel works without the store.
		log.FromContext(ctx).Error(err, "Cannot count what a namespace has spent")
		facts.BudgetHold = &agentrun.BudgetHold{Reason: run.Status.Reason, Message: run.Status.Message, Until: r.Clock.Now().Add(recountAfter)}
	}
	return nil
}

// recordSpending follows a status write. Under a budget it waits for the store, since a
// turn's last call must count before whatever the turn's end sets going asks for one.
func (r *Runs) recordSpending(ctx context.Context, run *v1.AgentRun, record *pb.UsageRecord) {
	if record == nil {
		return
	}
	r.Book.Add(store.OwnerOf(run), record)
	if !r.Budgeted(ctx, run.Namespace) {
		return
	}
	if err := r.Book.Flush(ctx, run.Namespace); err != nil {
		log.FromContext(ctx).Error(err, "Cannot store a usage record yet")
	}
}
