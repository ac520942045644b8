package agentrun

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// nearlySpent is the share of a maximum from which a budget warns.
const nearlySpent = 0.8

const budgetResumption = "Your work was paused because the namespace's budget allowed no more model calls. It does now: go on where you stopped."

func (s SpentNow) in(period v1.BudgetPeriod) Spent {
	if period == v1.PeriodMonth {
		return s.Month
	}
	return s.Day
}

// BudgetHold is why a run may not call its model.
type BudgetHold struct {
	Reason, Message string
	// Until is when time alone may end the hold. Zero means never.
	Until time.Time
}

// period returns when the period that holds now begins and ends.
func period(kind v1.BudgetPeriod, now time.Time) (start, end time.Time) {
	year, month, day := now.UTC().Date()
	if kind == v1.PeriodMonth {
		start = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
		return start, start.AddDate(0, 1, 0)
	}
	start = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return start, start.AddDate(0, 0, 1)
}

// ShareUsed returns how much of a budget is used, by whichever maximum is closer.
func ShareUsed(spec v1.AgentBudgetSpec, spent Spent) float64 {
	share := func(used int64, most *int64) float64 {
		switch {
		case most == nil:
			return 0
		case *most == 0:
			return 1
		}
		return float64(used) / float64(*most)
	}
	return max(share(spent.Tokens, spec.MaxTokens), share(ptr.Deref(spent.CostNanos, 0), Nanos(spec.MaxCost)))
}

// weigh says how much of a budget is used, as a state and in words.
func weigh(spec v1.AgentBudgetSpec, spent Spent) (v1.BudgetState, string) {
	var parts []string
	if spec.MaxTokens != nil {
		parts = append(parts, fmt.Sprintf("%d of %d tokens", spent.Tokens, *spec.MaxTokens))
	}
	if spec.MaxCost != "" {
		parts = append(parts, fmt.Sprintf("%s of %s in cost", cmp.Or(AmountOf(spent.CostNanos), "0"), spec.MaxCost))
	}
	used := strings.Join(parts, " and ")
	switch share := ShareUsed(spec, spent); {
	case share >= 1:
		return v1.BudgetSpent, used
	case share >= nearlySpent:
		return v1.BudgetNearlySpent, used
	}
	return v1.BudgetAvailable, used
}

// HoldOf says why the budgets of a run's namespace allow it no model call, or returns nil.
// Of several budgets that are spent, it names the one that lasts longest.
func HoldOf(run *v1.AgentRun, price *v1.ModelPrice, budgets []v1.AgentBudget, spent SpentNow, now time.Time) *BudgetHold {
	model := ModelName(run)
	if model == "" {
		return nil
	}
	var hold *BudgetHold
	for i := range budgets {
		name, spec := budgets[i].Name, budgets[i].Spec
		if spec.MaxCost != "" && price == nil {
			return &BudgetHold{Reason: v1.ReasonModelNotPriced, Message: fmt.Sprintf(
				"the AgentBudget %s has a maxCost, and the model %s has no price: the run goes on once an administrator adds it to the AgentPriceList", name, model)}
		}
		state, used := weigh(spec, spent.in(spec.Period))
		if _, end := period(spec.Period, now); state == v1.BudgetSpent && (hold == nil || end.After(hold.Until)) {
			hold = &BudgetHold{Reason: v1.ReasonBudgetSpent, Until: end, Message: fmt.Sprintf(
				"the AgentBudget %s is spent (%s): the run goes on at %s, or once an administrator raises it", name, used, end.Format(time.RFC3339))}
		}
	}
	return hold
}

// HeldByBudget reports whether a run is blocked until its namespace's budgets allow more.
func HeldByBudget(status *v1.AgentRunStatus) bool {
	return status.BlockedAction != nil && status.BlockedAction.Kind == v1.BlockedOnBudget
}

func (d *decision) blockOnBudget(refusal *pb.TurnEnded_OverBudget) {
	d.block(v1.BlockedOnBudget, fmt.Sprintf("budget-%d", d.status.Turn.Number), refusal.GetMessage())
	d.status.Reason = cmp.Or(reasonPattern.FindString(refusal.GetReason()), v1.ReasonBudgetSpent)
}

// resumeFromBudget returns the input that begins the next turn of a run that budgets held, once they no longer do.
func (d *decision) resumeFromBudget() *v1.InputMark {
	if !HeldByBudget(&d.Node.Run.Status) {
		// The run is blocking in this very decision, so nobody has gathered BudgetHold.
		return nil
	}
	if hold := d.BudgetHold; hold != nil {
		d.status.Reason, d.status.Message, d.status.BlockedAction.Text = hold.Reason, line(hold.Message), line(hold.Message)
		d.reached(hold.Until)
		return nil
	}
	return d.accept(&pb.Input{Id: d.status.BlockedAction.ID, Kind: pb.Input_KIND_MESSAGE, Text: budgetResumption}, v1.CauseMessage)
}

// DecideBudget returns a budget's status, given the runs of its namespace.
func DecideBudget(budget *v1.AgentBudget, spentNow SpentNow, runs []*v1.AgentRun, now time.Time) v1.AgentBudgetStatus {
	spent := spentNow.in(budget.Spec.Period)
	if spent.Tokens == 0 && spent.CostNanos == nil {
		spent.CostNanos = new(int64(0))
	}
	start, end := period(budget.Spec.Period, now)
	var uncounted int32
	for _, run := range runs {
		turn := run.Status.Turn
		if BringsOwnModel(run) && (!Finished(run) || turn != nil && !turn.Since.Time.Before(start)) {
			uncounted++
		}
	}
	state, used := weigh(budget.Spec, spent)
	return v1.AgentBudgetStatus{
		ObservedGeneration: budget.Generation, State: state, Message: used + " used", PeriodEnd: new(metav1.NewTime(end)),
		UsedTokens: &spent.Tokens, UsedCost: AmountOf(spent.CostNanos), UncountedRuns: &uncounted,
	}
}

// BringsOwnModel reports whether any model that a run calls is out of its worker's sight.
func BringsOwnModel(run *v1.AgentRun) bool { return started(run) && ModelName(run) == "" }
