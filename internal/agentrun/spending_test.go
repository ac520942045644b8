package agentrun_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func callsModel(spec *v1.AgentRunSpec) {
	spec.Agent, spec.Model = nil, &v1.Model{Provider: v1.ProviderAnthropic, Name: "m"}
}

func overBudget(reason string) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_OverBudget_{OverBudget: &pb.TurnEnded_OverBudget{Reason: reason, Message: "spent"}}}
}

func budget(name string, spec v1.AgentBudgetSpec) v1.AgentBudget {
	return v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}

func TestCost(t *testing.T) {
	rules{
		"each kind of token has its price": func(w *world) {
			w.price = &v1.ModelPrice{Input: "3", Output: "15", CacheRead: "0.3", CacheWrite: "3.75"}
			r := w.working(callsModel).progress(&pb.Progress{Usage: &pb.Usage{
				InputTokens: new(int64(3000)), CacheWriteTokens: new(int64(2000)), CacheReadTokens: new(int64(10_000)), OutputTokens: new(int64(100)),
			}})
			equal(w, "the cost", r.Status.Usage.Cost, "0.015")
		},
		"without a price there is no cost": func(w *world) {
			r := w.working(callsModel).use(1000)
			equal(w, "the cost", r.Status.Usage.Cost, "")
			equal(w, "the recorded cost", agentrun.UsageRecord(r.AgentRun).GetSpending().CostNanos, nil)
		},
		"without reported tokens there is no cost": func(w *world) {
			w.price = &v1.ModelPrice{Input: "1", Output: "1"}
			equal(w, "the cost", w.working(callsModel).progress(&pb.Progress{Usage: &pb.Usage{ModelCalls: 1}}).Status.Usage.Cost, "")
		},
		"a new price leaves earlier calls as they were, and a repeated report costs nothing": func(w *world) {
			w.price = &v1.ModelPrice{Input: "1", Output: "1"}
			r := w.working(callsModel).use(1_000_000)
			w.price = &v1.ModelPrice{Input: "10", Output: "10"}
			equal(w, "the cost", r.use(2_000_000).use(2_000_000).use(1_000_000).Status.Usage.Cost, "11.00")
		},
		"a first price covers the calls before it": func(w *world) {
			r := w.working(callsModel).use(1_000_000)
			w.price = &v1.ModelPrice{Input: "2", Output: "2"}
			equal(w, "the cost", r.use(1_500_000).Status.Usage.Cost, "3.00")
		},
		"a tree's cost is that of all its runs": func(w *world) {
			w.price = &v1.ModelPrice{Input: "1", Output: "1"}
			p := w.working(callsModel).use(100_000)
			p.spawn("c").use(320_000).finish("done")
			equal(w, "the tree's cost", p.Status.TreeUsage.Cost, "0.42")
		},
		"a run that works past midnight has a record for each day, and they add up": func(w *world) {
			r := w.working(callsModel, limit(agentrun.MaxWorkingSeconds, 1e6)).use(100)
			w.pass(12 * time.Hour)
			closing := r.submit(agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{Progress: &pb.Progress{Usage: &pb.Usage{InputTokens: new(int64(130))}}}}).Spent
			next := agentrun.UsageRecord(r.use(200).AgentRun)
			equal(w, "the days", []string{closing.GetDay(), next.GetDay()}, []string{"2027-01-01", "2027-01-02"})
			equal(w, "their tokens", []int64{closing.GetSpending().GetInputTokens(), next.GetSpending().GetInputTokens()}, []int64{130, 70})
		},
	}.check(t)
}

func TestAnAmountSurvivesBeingWrittenDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nanos := rapid.Int64Range(0, agentrun.MaxNanos).Draw(t, "nanos")
		if got := *agentrun.Nanos(agentrun.AmountOf(&nanos)); got != nanos {
			t.Fatalf("%d came back as %d", nanos, got)
		}
	})
}

func TestBudget(t *testing.T) {
	held := func(w *world) *run {
		w.budgetHold = &agentrun.BudgetHold{Reason: v1.ReasonBudgetSpent}
		return w.working(callsModel).end(overBudget(v1.ReasonBudgetSpent)).is(v1.PhaseBlocked, v1.ReasonBudgetSpent)
	}
	daily := budget("daily", v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: new(int64(100))})
	monthly := budget("monthly", v1.AgentBudgetSpec{Period: v1.PeriodMonth, MaxCost: "5"})
	rules{
		"a held run notifies once, keeps its messages, and goes on by itself": func(w *world) {
			r := held(w)
			notified := *r.Status.Notification
			w.messageIs(r.leave().tell("hurry"), v1.MessageQueued, v1.ReasonRunBlocked)
			w.pass(time.Hour)
			equal(w, "the notification", *r.Status.Notification, notified)
			w.budgetHold = nil
			w.settle()
			r.is(v1.PhaseInProgress)
			equal(w, "the inputs of the turn", r.Status.Turn.InputsThrough, 3)
			contains(w, "the last input", r.inputs[2].GetText(), "go on where you stopped")
		},
		"a held run is looked at again when the period turns": func(w *world) {
			r := held(w)
			w.budgetHold.Until = w.now.Add(time.Hour)
			w.settle()
			equal(w, "the next visit", r.plan.RevisitAt, w.budgetHold.Until)
		},
		"a held run can be cancelled": func(w *world) { held(w).edit(cancels(v1.CancelSelf)).is(v1.PhaseCancelled) },
		"a budget holds from its maximum, until the latest of the periods ends": func(w *world) {
			r, price := w.working(callsModel), &v1.ModelPrice{}
			hold := func(tokens, cost int64) *agentrun.BudgetHold {
				spent := agentrun.SpentNow{Day: agentrun.Spent{Tokens: tokens}, Month: agentrun.Spent{CostNanos: &cost}}
				return agentrun.HoldOf(r.AgentRun, price, []v1.AgentBudget{daily, monthly}, spent, w.now)
			}
			equal(w, "the hold just below", hold(99, 5e9-1), nil)
			equal(w, "the end of a day's hold", hold(100, 0).Until, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC))
			equal(w, "the end of both", hold(100, 5e9).Until, time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC))
		},
		"maxCost refuses a model without a price, and maxTokens does not": func(w *world) {
			r := w.working(callsModel).AgentRun
			equal(w, "the reason", agentrun.HoldOf(r, nil, []v1.AgentBudget{monthly}, agentrun.SpentNow{}, w.now).Reason, v1.ReasonModelNotPriced)
			equal(w, "the hold", agentrun.HoldOf(r, nil, []v1.AgentBudget{daily}, agentrun.SpentNow{}, w.now), nil)
		},
		"status warns from 80%, and counts the runs that bring their own model": func(w *world) {
			runs := []*v1.AgentRun{w.working(callsModel).AgentRun, w.create("script").boot().finish("done").AgentRun}
			for tokens, want := range map[int64]v1.BudgetState{79: v1.BudgetAvailable, 80: v1.BudgetNearlySpent, 100: v1.BudgetSpent} {
				status := agentrun.DecideBudget(&daily, agentrun.SpentNow{Day: agentrun.Spent{Tokens: tokens}}, runs, w.now)
				equal(w, "the state", status.State, want)
				equal(w, "the uncounted runs", *status.UncountedRuns, 1)
			}
			equal(w, "the uncounted runs a day later", *agentrun.DecideBudget(&daily, agentrun.SpentNow{}, runs, w.now.AddDate(0, 0, 1)).UncountedRuns, 0)
		},
	}.check(t)
}
