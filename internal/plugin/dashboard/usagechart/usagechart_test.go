package usagechart

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestDaysAreDrawnAgainstTheLowestDailyCapAndAnAbsentCostIsNotDrawn(t *testing.T) {
	day := func(date string, tokens int64) *pb.GetUsageResponse_Row {
		return &pb.GetUsageResponse_Row{Keys: []string{date}, Spending: &pb.Spending{InputTokens: tokens, CacheReadTokens: 999}}
	}
	budgets := []*v1.AgentBudget{
		{Spec: v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: new(int64(50_000))}},
		{ObjectMeta: metav1.ObjectMeta{Name: "daily"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: new(int64(1500))}},
		{Spec: v1.AgentBudgetSpec{Period: v1.PeriodMonth, MaxTokens: new(int64(90_000))}},
	}
	now := time.Date(2027, 2, 1, 1, 0, 0, 0, time.FixedZone("", 2*3600))
	want := []Chart{{Name: "Tokens", Highest: "2,000", First: "Jan 1", Last: "Jan 31", Cap: &Cap{"daily", "1,500", "25.00%"}, Bars: []Bar{
		{Day: "Jan 1", Value: "500", X: "0.32%", Y: "75.00%", Width: "2.58%", Height: "25.00%"},
		{Day: "Jan 31", Value: "2,000", X: "97.10%", Y: "0.00%", Width: "2.58%", Height: "100.00%", Reached: true},
	}}}
	if diff := cmp.Diff(want, Charts([]*pb.GetUsageResponse_Row{day("2027-01-01", 500), day("2027-01-31", 2000)}, budgets, now)); diff != "" {
		t.Error(diff)
	}
}

func TestAMeterIsFullAtMostAndUnknownWithoutAPrice(t *testing.T) {
	budget := &v1.AgentBudget{Spec: v1.AgentBudgetSpec{MaxCost: "5", MaxTokens: new(int64(0))}, Status: v1.AgentBudgetStatus{UsedTokens: new(int64(7))}}
	if diff := cmp.Diff([]Meter{{"Cost", "unknown", "5.00", "0.00%"}, {"Tokens", "7", "0", "100.00%"}}, Meters(budget)); diff != "" {
		t.Error(diff)
	}
}
