// Package usagechart lays out what was spent on each day, against the budgets.
package usagechart

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// days is how many are drawn. They hold the whole of any month's budget.
const days = 31

// FirstDay is the first that is drawn. Days are in UTC, as a budget's are.
func FirstDay(now time.Time) time.Time {
	return now.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
}

// Tokens are those that a budget counts.
func Tokens(spending *pb.Spending) int64 {
	return spending.GetInputTokens() + spending.GetOutputTokens()
}

// measure is something that a budget can cap. Its functions return nil for what is absent.
type measure struct {
	name        string
	spent       func(*pb.Spending) *int64
	limit, used func(*v1.AgentBudget) *int64
	word        func(int64) string
}

var measures = []measure{{
	name:  "Cost",
	spent: func(spending *pb.Spending) *int64 { return spending.CostNanos },
	limit: func(budget *v1.AgentBudget) *int64 { return agentrun.Nanos(budget.Spec.MaxCost) },
	used:  func(budget *v1.AgentBudget) *int64 { return agentrun.Nanos(budget.Status.UsedCost) },
	word:  func(nanos int64) string { return display.Cost(agentrun.AmountOf(&nanos)) },
}, {
	name:  "Tokens",
	spent: func(spending *pb.Spending) *int64 { return new(Tokens(spending)) },
	limit: func(budget *v1.AgentBudget) *int64 { return budget.Spec.MaxTokens },
	used:  func(budget *v1.AgentBudget) *int64 { return budget.Status.UsedTokens },
	word:  humanize.Comma,
}}

// Meter is how much of one of a budget's caps is used.
type Meter struct {
	Name, Used, Cap string
	// Width is the share that is used, as an SVG length.
	Width string
}

// Meters returns one for each cap that a budget sets.
func Meters(budget *v1.AgentBudget) (meters []Meter) {
	for _, m := range measures {
		limit, used := m.limit(budget), m.used(budget)
		switch {
		case limit == nil:
		case used == nil:
			meters = append(meters, Meter{m.name, "unknown", m.word(*limit), percent(0, 1)})
		case *used >= *limit:
			meters = append(meters, Meter{m.name, m.word(*used), m.word(*limit), percent(1, 1)})
		default:
			meters = append(meters, Meter{m.name, m.word(*used), m.word(*limit), percent(*used, *limit)})
		}
	}
	return meters
}

// Chart is one measure, day by day. Its places are SVG lengths.
type Chart struct {
	Name string
	// Highest words the most that a day has had.
	Highest     string
	First, Last string
	Bars        []Bar
	// Cap is that of the lowest daily budget, which is the one that stops runs. It is nil without one.
	Cap *Cap
}

// Bar is a day on which something was spent.
type Bar struct {
	Day, Value          string
	X, Y, Width, Height string
	// Reached is set if it is as high as the chart's Cap.
	Reached bool
}

// Cap is a line across a chart.
type Cap struct{ Budget, Value, Y string }

// Charts draws rows that are grouped by day. A measure that no day has, such as the cost without a price list, gets no chart.
func Charts(rows []*pb.GetUsageResponse_Row, budgets []*v1.AgentBudget, now time.Time) (charts []Chart) {
	for _, m := range measures {
		if chart := m.chart(rows, budgets, FirstDay(now)); len(chart.Bars) > 0 {
			charts = append(charts, chart)
		}
	}
	return charts
}

func (m measure) chart(rows []*pb.GetUsageResponse_Row, budgets []*v1.AgentBudget, first time.Time) Chart {
	const layout = "Jan 2"
	spent, highest := map[string]int64{}, int64(0)
	for _, row := range rows {
		if len(row.GetKeys()) > 0 && row.GetSpending() != nil && m.spent(row.GetSpending()) != nil {
			value := *m.spent(row.GetSpending())
			spent[row.GetKeys()[0]], highest = value, max(highest, value)
		}
	}
	top, lowest := max(highest, 1), m.lowestDaily(budgets)
	chart := Chart{Name: m.name, Highest: m.word(highest), First: first.Format(layout), Last: first.AddDate(0, 0, days-1).Format(layout)}
	if lowest != nil {
		limit := *m.limit(lowest)
		top = max(top, limit)
		chart.Cap = &Cap{lowest.Name, m.word(limit), percent(top-limit, top)}
	}
	for i := range int64(days) {
		day := first.AddDate(0, 0, int(i))
		value, known := spent[day.Format(time.DateOnly)]
		if !known {
			continue
		}
		// Something stays visible beside a far higher cap. A bar fills four fifths of its day.
		height := max(value, top/100)
		bar := Bar{Day: day.Format(layout), Value: m.word(value), X: percent(10*i+1, 10*days), Width: percent(8, 10*days), Y: percent(top-height, top), Height: percent(height, top)}
		bar.Reached = lowest != nil && value >= *m.limit(lowest)
		chart.Bars = append(chart.Bars, bar)
	}
	return chart
}

func (m measure) lowestDaily(budgets []*v1.AgentBudget) (lowest *v1.AgentBudget) {
	for _, budget := range budgets {
		if limit := m.limit(budget); limit != nil && budget.Spec.Period == v1.PeriodDay && (lowest == nil || *limit < *m.limit(lowest)) {
			lowest = budget
		}
	}
	return lowest
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}
