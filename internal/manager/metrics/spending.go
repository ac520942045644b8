package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

const nanosInOne = 1e9

// otherModel stands for every model without a price. Only the administrator's names become
// label values, so a tenant cannot make the number of series grow.
const otherModel = "other"

var (
	modelTokens = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "agentrun_model_tokens_total",
		Help: "Tokens by namespace and model. Models that the price list lacks count as other.",
	}, []string{"run_namespace", "model", "type"})
	modelCost = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "agentrun_model_cost_total",
		Help: "Cost by namespace and model, in the price list's currency.",
	}, []string{"run_namespace", "model"})
	budgetUsed = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_budget_used_ratio",
		Help: "The share of an AgentBudget that is used, by whichever maximum is closer. From 1 it is spent.",
	}, []string{"run_namespace", "budget"})
)

// CountSpending counts what a write of a run's status added to its tokens and cost.
func CountSpending(beforeRun, afterRun *v1.AgentRun) {
	before, after := beforeRun.Status.Usage, afterRun.Status.Usage
	if agentrun.SameTokens(before, after) {
		return
	}
	model := otherModel
	if after.Cost != "" {
		model = agentrun.ModelName(afterRun)
		growth := *agentrun.Nanos(after.Cost) - ptr.Deref(agentrun.Nanos(before.Cost), 0)
		modelCost.WithLabelValues(afterRun.Namespace, model).Add(float64(max(growth, 0)) / nanosInOne)
	}
	addGrowth(modelTokens.WithLabelValues(afterRun.Namespace, model, "input"), before.InputTokens, after.InputTokens)
	addGrowth(modelTokens.WithLabelValues(afterRun.Namespace, model, "output"), before.OutputTokens, after.OutputTokens)
	addGrowth(modelTokens.WithLabelValues(afterRun.Namespace, model, "cache_read"), before.CacheReadTokens, after.CacheReadTokens)
}

// SetBudgets replaces what is shown of a namespace's budgets.
func SetBudgets(namespace string, budgets []v1.AgentBudget) {
	budgetUsed.DeletePartialMatch(prometheus.Labels{"run_namespace": namespace})
	for i := range budgets {
		status := budgets[i].Status
		spent := agentrun.Spent{Tokens: ptr.Deref(status.UsedTokens, 0), CostNanos: agentrun.Nanos(status.UsedCost)}
		budgetUsed.WithLabelValues(namespace, budgets[i].Name).Set(agentrun.ShareUsed(budgets[i].Spec, spent))
	}
}
