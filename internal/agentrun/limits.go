package agentrun

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Limit is one field of v1.Limits.
type Limit int

// The limits.
const (
	MaxDepth Limit = iota
	MaxChildren
	MaxActiveChildren
	MaxTreeRuns
	MaxTurns
	MaxWorkingSeconds
	ActiveDeadlineSeconds
	MaxTreeTokens
	MaxRestarts
	MaxMessages
	limitCount
)

const unlimited = math.MaxInt64

var limitTable = [limitCount]struct {
	name     string
	fallback int64
	field    func(*v1.Limits) **int64
}{
	MaxDepth:              {"maxDepth", 3, func(l *v1.Limits) **int64 { return &l.MaxDepth }},
	MaxChildren:           {"maxChildren", 100, func(l *v1.Limits) **int64 { return &l.MaxChildren }},
	MaxActiveChildren:     {"maxActiveChildren", 10, func(l *v1.Limits) **int64 { return &l.MaxActiveChildren }},
	MaxTreeRuns:           {"maxTreeRuns", 500, func(l *v1.Limits) **int64 { return &l.MaxTreeRuns }},
	MaxTurns:              {"maxTurns", 500, func(l *v1.Limits) **int64 { return &l.MaxTurns }},
	MaxWorkingSeconds:     {"maxWorkingSeconds", 14_400, func(l *v1.Limits) **int64 { return &l.MaxWorkingSeconds }},
	ActiveDeadlineSeconds: {"activeDeadlineSeconds", unlimited, func(l *v1.Limits) **int64 { return &l.ActiveDeadlineSeconds }},
	MaxTreeTokens:         {"maxTreeTokens", 50_000_000, func(l *v1.Limits) **int64 { return &l.MaxTreeTokens }},
	MaxRestarts:           {"maxRestarts", 5, func(l *v1.Limits) **int64 { return &l.MaxRestarts }},
	MaxMessages:           {"maxMessages", 10_000, func(l *v1.Limits) **int64 { return &l.MaxMessages }},
}

// String returns the limit's name in a manifest.
func (l Limit) String() string { return limitTable[l].name }

// ParseLimit returns the limit of that name.
func ParseLimit(name string) (Limit, error) {
	var names []string
	for l := range limitCount {
		if l.String() == name {
			return l, nil
		}
		names = append(names, l.String())
	}
	return 0, fmt.Errorf("%q is no limit: the limits are %s", name, strings.Join(names, ", "))
}

// In returns the limit's field of limits.
func (l Limit) In(limits *v1.Limits) **int64 { return limitTable[l].field(limits) }

func mergeLimits(base, over v1.Limits) v1.Limits {
	for l := range limitCount {
		*l.In(&base) = cmp.Or(*l.In(&over), *l.In(&base))
	}
	return base
}

// bound is the value of a limit, and the run that sets it: none for a ceiling.
type bound struct {
	limit Limit
	value int64
	setBy string
}

// reached tells the user or the agent of a limit, and where to raise it.
func (b bound) reached() string {
	if b.setBy == "" {
		return fmt.Sprintf("the operator's ceiling on %s (%d) is reached", b.limit, b.value)
	}
	return fmt.Sprintf("limits.%s (%d) of the run %s is reached", b.limit, b.value, b.setBy)
}

type limits [limitCount]bound

// limits returns the tightest of the ceilings, the root's limits and those set on the way down to n.
func (n *Node) limits(ceilings v1.Limits) limits {
	own := ptr.Deref(n.Run.Spec.Limits, v1.Limits{})
	if started(n.Run) {
		own = mergeLimits(ptr.Deref(n.Run.Status.Settings.Limits, v1.Limits{}), own)
	}
	var result limits
	if n.Parent != nil {
		result = n.Parent.limits(ceilings)
	}
	for l := range limitCount {
		value := ptr.Deref(*l.In(&own), unlimited)
		if n.Parent == nil {
			result[l] = bound{limit: l, value: ptr.Deref(*l.In(&ceilings), unlimited)}
			value = ptr.Deref(*l.In(&own), limitTable[l].fallback)
		}
		if value < result[l].value {
			result[l] = bound{limit: l, value: value, setBy: n.Run.Name}
		}
	}
	return result
}

// headroom returns how much is left of a limit that counts whole subtrees, and the bound that leaves least.
func (n *Node) headroom(limit Limit, ceilings v1.Limits, used func(*Node) int64) (int64, bound) {
	least, tightest := int64(unlimited), bound{}
	for node := range n.Lineage() {
		b := node.limits(ceilings)[limit]
		left := b.value
		for member := range node.Subtree() {
			left -= used(member)
		}
		if left <= least {
			least, tightest = left, b
		}
	}
	return least, tightest
}

// enforceLimits ends a run that has used up its time or tokens.
func (d *decision) enforceLimits() {
	if finished(d.status) || !started(d.self.Run) {
		return
	}
	reached := d.pastDeadline()
	if d.status.Phase == v1.PhaseInProgress {
		reached = cmp.Or(reached, d.outOfTokens())
		working := d.limits[MaxWorkingSeconds]
		if !d.status.Turn.Paused && d.reached(d.status.Turn.Since.Add(seconds(working.value-d.status.Usage.WorkingSeconds))) {
			reached = working.reached()
		}
	}
	if reached != "" {
		d.abort(v1.PhaseError, v1.ReasonLimitReached, reached)
	}
}

// limitOnNewTurn names the limit, if any, that allows no further turn.
func (d *decision) limitOnNewTurn() string {
	usage := d.status.Usage
	switch {
	case usage.Turns >= d.limits[MaxTurns].value:
		return d.limits[MaxTurns].reached()
	case usage.WorkingSeconds >= d.limits[MaxWorkingSeconds].value:
		return d.limits[MaxWorkingSeconds].reached()
	}
	return cmp.Or(d.pastDeadline(), d.outOfTokens())
}

func (d *decision) pastDeadline() string {
	for node := range d.self.Lineage() {
		b, start := node.limits(d.Ceilings)[ActiveDeadlineSeconds], node.Run.Status.StartTime
		if b.value != unlimited && start != nil && d.reached(start.Add(seconds(b.value))) {
			return b.reached()
		}
	}
	return ""
}

func (d *decision) outOfTokens() string {
	if left, b := d.self.tokensLeft(d.status, d.Ceilings); left <= 0 {
		return b.reached()
	}
	return ""
}

// tokensLeft takes n's own use from status, which may be newer than its ancestors' view of n.
func (n *Node) tokensLeft(status *v1.AgentRunStatus, ceilings v1.Limits) (int64, bound) {
	return n.headroom(MaxTreeTokens, ceilings, func(member *Node) int64 {
		if member.Run.UID == n.Run.UID {
			return tokensOf(status)
		}
		return tokensOf(&member.Run.Status)
	})
}

func tokensOf(s *v1.AgentRunStatus) int64 {
	return ptr.Deref(s.Usage.TotalTokens, 0) + ptr.Deref(s.Ledger.DeletedUsage.TotalTokens, 0)
}

// TokenAllowance is the total that the run's own tokens may grow to.
func TokenAllowance(node *Node, ceilings v1.Limits) int64 {
	left, _ := node.tokensLeft(&node.Run.Status, ceilings)
	return ptr.Deref(node.Run.Status.Usage.TotalTokens, 0) + left
}
