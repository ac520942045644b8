package agentrun

import (
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxReported keeps a worker's figures from overflowing a sum over its tree.
const maxReported = 1 << 44

// recordUsage counts a worker's totals toward the day that is open, and only then opens a new one.
// The worker may have had them recorded for that day already, in asking for a model call.
func (d *decision) recordUsage(reported *pb.Usage) {
	if reported != nil && d.status.Ledger.UsageDay == nil {
		d.openUsageDay()
	}
	if countUsage(d.status, reported, d.Price) {
		d.plan.Spent = UsageRecord(d.self.Run)
	}
	if turnOpen(d.status) {
		d.openUsageDay()
	}
}

// countUsage takes a worker's totals, and reports whether they have grown. They never fall, so a late report does no harm.
func countUsage(status *v1.AgentRunStatus, reported *pb.Usage, price *v1.ModelPrice) (grown bool) {
	if reported == nil {
		return false
	}
	before := status.Usage
	after := combineUsage(before, v1.Usage{
		ModelCalls:       reported.GetModelCalls(),
		InputTokens:      reported.InputTokens,
		OutputTokens:     reported.OutputTokens,
		CacheReadTokens:  reported.CacheReadTokens,
		CacheWriteTokens: reported.CacheWriteTokens,
	}, func(known, told int64) int64 { return max(known, min(told, maxReported)) })
	after.TotalTokens, after.Cost = combineCounts(after.InputTokens, after.OutputTokens, add), before.Cost
	switch day := status.Ledger.UsageDay; {
	case SameTokens(before, after):
	case price == nil:
		// A part of the cost would pass for all of it.
		after.Cost = ""
	default:
		after.Cost = addCost(before.Cost, v1.Usage{}, before, after, price)
		if day != nil {
			day.Cost = addCost(day.Cost, day.Before, before, after, price)
		}
	}
	status.Usage = after
	return after.ModelCalls > before.ModelCalls || !SameTokens(before, after)
}

// SameTokens reports whether two usages count the same tokens.
func SameTokens(a, b v1.Usage) bool {
	return ptr.Equal(a.InputTokens, b.InputTokens) && ptr.Equal(a.OutputTokens, b.OutputTokens) &&
		ptr.Equal(a.CacheReadTokens, b.CacheReadTokens) && ptr.Equal(a.CacheWriteTokens, b.CacheWriteTokens)
}

// sumTreeUsage brings status.treeUsage up to date.
func (d *decision) sumTreeUsage() {
	if len(d.status.Children) > 0 || d.status.TreeUsage != (v1.Usage{}) {
		d.status.TreeUsage = d.self.treeUsage()
	}
}

func (n *Node) treeUsage() v1.Usage {
	var sum v1.Usage
	for node := range n.Subtree() {
		sum = combineUsage(sum, node.Run.Status.Usage, add)
		sum = combineUsage(sum, node.Run.Status.Ledger.DeletedUsage, add)
	}
	return sum
}

// keepDeletedUsage goes on counting what has just left the tree, so that
// deleting children does not refill a budget.
func (d *decision) keepDeletedUsage() {
	lost := combineUsage(d.status.TreeUsage, d.self.treeUsage(), func(before, now int64) int64 { return max(before-now, 0) })
	d.status.Ledger.DeletedUsage = combineUsage(d.status.Ledger.DeletedUsage, lost, add)
}

func add(a, b int64) int64 { return a + b }

func combineUsage(a, b v1.Usage, combine func(a, b int64) int64) v1.Usage {
	return v1.Usage{
		Turns:            combine(a.Turns, b.Turns),
		WorkingSeconds:   combine(a.WorkingSeconds, b.WorkingSeconds),
		MessagesSent:     combine(a.MessagesSent, b.MessagesSent),
		ModelCalls:       combine(a.ModelCalls, b.ModelCalls),
		InputTokens:      combineCounts(a.InputTokens, b.InputTokens, combine),
		OutputTokens:     combineCounts(a.OutputTokens, b.OutputTokens, combine),
		CacheReadTokens:  combineCounts(a.CacheReadTokens, b.CacheReadTokens, combine),
		CacheWriteTokens: combineCounts(a.CacheWriteTokens, b.CacheWriteTokens, combine),
		TotalTokens:      combineCounts(a.TotalTokens, b.TotalTokens, combine),
		Cost:             AmountOf(combineCounts(Nanos(a.Cost), Nanos(b.Cost), combine)),
	}
}

// combineCounts leaves absent what nobody reported.
func combineCounts(a, b *int64, combine func(a, b int64) int64) *int64 {
	if a == nil && b == nil {
		return nil
	}
	return new(combine(ptr.Deref(a, 0), ptr.Deref(b, 0)))
}
