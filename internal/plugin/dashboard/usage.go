package dashboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/dashboard/usagechart"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// usageInterval is the time between two readings of what was spent.
	usageInterval = 5 * time.Second
	// maxSpenders is how many rows each of the page's tables has.
	maxSpenders = 10
)

type usagePage struct {
	scope
	Budgets *watched[*v1.AgentBudget]
	Meters  []budgetView
	Charts  []usagechart.Chart
	Tables  []spenders
	Total   *pb.GetUsageResponse_Row
	Lost    error
}

// spenders are the users, models or namespaces that have spent most.
type spenders struct {
	By   string
	Rows []*pb.GetUsageResponse_Row
	More int
}

type budgetView struct {
	*v1.AgentBudget
	Meters []usagechart.Meter
}

func newUsagePage(v *visit) page {
	budgets, namespace := watch(v, follow.Budgets(v.Cluster, client.InNamespace(v.Namespace))), v.scopeAmong(nil, "").Namespace
	groups := []string{"day", "user", "model"}
	if namespace == "" {
		groups = append(groups, "namespace")
	}
	var read []*pb.GetUsageResponse
	var lost error
	go wait.UntilWithContext(v.ctx, func(ctx context.Context) {
		latest, err := v.readUsage(ctx, namespace, groups)
		v.tell(ctx, func() {
			if lost = err; err == nil {
				read = latest
			}
		})
	}, usageInterval)
	return func(now time.Time) content {
		p := usagePage{scope: v.scopeAmong(append(namespacesOf(budgets.Items), namespacesOf(v.Board.All())...), ""), Budgets: budgets.within(namespace), Lost: lost}
		for _, budget := range p.Budgets.Items {
			p.Meters = append(p.Meters, budgetView{budget, usagechart.Meters(budget)})
		}
		if read != nil {
			// A budget binds one namespace, so it is no measure for the sum of several.
			var binding []*v1.AgentBudget
			if namespace != "" {
				binding = p.Budgets.Items
			}
			p.Charts, p.Total = usagechart.Charts(read[0].GetRows(), binding, now), read[0].GetTotal()
			for i, by := range groups[1:] {
				p.Tables = append(p.Tables, topSpenders(by, read[i+1].GetRows()))
			}
		}
		return content{Title: "Usage", Section: "usage", Body: render("usage", p)}
	}
}

func (v *visit) readUsage(ctx context.Context, namespace string, groups []string) (read []*pb.GetUsageResponse, err error) {
	since := usagechart.FirstDay(time.Now()).Format(time.DateOnly)
	err = v.gateway.use(ctx, func(gateway *viewer.Client) error {
		for _, by := range groups {
			response, err := gateway.Usage(ctx, &pb.GetUsageRequest{Namespace: namespace, Since: since, By: []string{by}})
			if err != nil {
				return err
			}
			read = append(read, response)
		}
		return nil
	})
	return read, err
}

func topSpenders(by string, rows []*pb.GetUsageResponse_Row) spenders {
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b *pb.GetUsageResponse_Row) int {
		return cmp.Or(cmp.Compare(b.GetSpending().GetCostNanos(), a.GetSpending().GetCostNanos()), cmp.Compare(usagechart.Tokens(b.GetSpending()), usagechart.Tokens(a.GetSpending())))
	})
	return spenders{by, rows[:min(len(rows), maxSpenders)], max(len(rows)-maxSpenders, 0)}
}

// Tokens and Cost word a row's spending. The cost is empty if no call had a price.
func (usagePage) Tokens(row *pb.GetUsageResponse_Row) string {
	return humanize.Comma(usagechart.Tokens(row.GetSpending()))
}

func (usagePage) Cost(row *pb.GetUsageResponse_Row) string {
	return display.Cost(agentrun.AmountOf(cmp.Or(row.GetSpending(), &pb.Spending{}).CostNanos))
}

// State says how much of the budget is left.
func (b budgetView) State() state {
	switch b.Status.State {
	case v1.BudgetAvailable:
		return state{"Available", display.Green, b.Status.Message}
	case v1.BudgetNearlySpent:
		return state{"Nearly spent", display.Yellow, b.Status.Message}
	case v1.BudgetSpent:
		return state{"Spent", display.Red, b.Status.Message}
	}
	return state{"Not seen yet", display.Grey, ""}
}

// Uncounted is how many runs the budget cannot bind.
func (b budgetView) Uncounted() int32 { return *cmp.Or(b.Status.UncountedRuns, new(int32)) }
