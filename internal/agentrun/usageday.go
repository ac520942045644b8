package agentrun

import (
	"time"

	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// A run's calls count toward the day in status.ledger.usageDay, so that every replica
// derives the same record from the same totals, however often it is told them.

// CountsToward reports whether the run's calls count toward the day of now already.
func CountsToward(status *v1.AgentRunStatus, now time.Time) bool {
	return status.Ledger.UsageDay != nil && status.Ledger.UsageDay.Date >= Day(now)
}

// openUsageDay has further calls count toward today. A command agent reports none.
func (d *decision) openUsageDay() {
	if CountsToward(d.status, d.now) || len(Command(d.status.Settings)) > 0 {
		return
	}
	used := d.status.Usage
	d.status.Ledger.UsageDay = &v1.UsageDay{Date: Day(d.now), Before: v1.Usage{
		ModelCalls: used.ModelCalls, InputTokens: used.InputTokens, OutputTokens: used.OutputTokens,
		CacheReadTokens: used.CacheReadTokens, CacheWriteTokens: used.CacheWriteTokens,
	}}
}

// UsageRecord returns what a run has spent on its latest day, or nil if nothing.
// It leaves the run's UID to the caller.
func UsageRecord(run *v1.AgentRun) *pb.UsageRecord {
	day := run.Status.Ledger.UsageDay
	if day == nil {
		return nil
	}
	spent := combineUsage(run.Status.Usage, day.Before, func(now, before int64) int64 { return max(now-before, 0) })
	spending := &pb.Spending{
		ModelCalls:      spent.ModelCalls,
		InputTokens:     ptr.Deref(spent.InputTokens, 0),
		OutputTokens:    ptr.Deref(spent.OutputTokens, 0),
		CacheReadTokens: ptr.Deref(spent.CacheReadTokens, 0),
		CostNanos:       Nanos(day.Cost),
	}
	if spending.ModelCalls+spending.InputTokens+spending.OutputTokens+spending.CacheReadTokens == 0 {
		return nil
	}
	return &pb.UsageRecord{Day: day.Date, User: User(run), Model: ModelName(run), Labels: SharedLabels(run.Labels), Spending: spending}
}

// UsageRecordWith returns the record that a report of these totals would lead to.
func UsageRecordWith(run *v1.AgentRun, reported *pb.Usage, price *v1.ModelPrice) *pb.UsageRecord {
	later := *run
	later.Status.Ledger.UsageDay = run.Status.Ledger.UsageDay.DeepCopy()
	countUsage(&later.Status, reported, price)
	return UsageRecord(&later)
}
