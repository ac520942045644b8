package display

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// NeedsLabel marks a run that needs a person, or has a descendant that does.
const NeedsLabel = "needs you"

// lasting are the obstacles that only a person can mend. The others often pass, so they count once they are announced.
var lasting = []string{
	v1.ReasonTemplateNotFound, v1.ReasonModelMissing, v1.ReasonParentNotFound, v1.ReasonParentCycle,
	v1.ReasonPodRefused, v1.ReasonPodSecurity, v1.ReasonImagePullFailed, v1.ReasonSecretNotFound,
}

// NeedsPerson reports whether a run is blocked or cannot start.
func NeedsPerson(run *v1.AgentRun) bool {
	obstacle := run.Status.Obstacle
	return run.Status.Phase == v1.PhaseBlocked || obstacle != nil && (obstacle.Announced || slices.Contains(lasting, obstacle.Reason))
}

// Needs holds, under each run's key, the runs of its tree that need a person: itself
// first, and then by name. A badge cannot say this, since work in progress outranks it.
type Needs map[types.NamespacedName][]*v1.AgentRun

func keyOf(run *v1.AgentRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Name}
}

// NeedsAmong finds the needs of some runs.
func NeedsAmong(runs []*v1.AgentRun) Needs { return newFamily(runs).needs }

// FindNeeds passes the needs of some runs up to their ancestors. parent returns nil for a root.
func FindNeeds(runs []*v1.AgentRun, parent func(*v1.AgentRun) *v1.AgentRun) Needs {
	needy := slices.DeleteFunc(slices.Clone(runs), func(run *v1.AgentRun) bool { return !NeedsPerson(run) })
	slices.SortFunc(needy, CompareNames)
	needs := Needs{}
	for _, run := range needy {
		needs[keyOf(run)] = []*v1.AgentRun{run}
	}
	for _, run := range needy {
		// In a cycle of parents, the walk comes back to a run that it has marked.
		for above := parent(run); above != nil && above != run; above = parent(above) {
			known := needs.Of(above)
			if len(known) > 0 && known[len(known)-1] == run {
				break
			}
			needs[keyOf(above)] = append(known, run)
		}
	}
	return needs
}

// Of returns the runs of a run's tree that need a person.
func (n Needs) Of(run *v1.AgentRun) []*v1.AgentRun { return n[keyOf(run)] }

// Rank orders lists, lowest first: what needs a person, and then by badge.
func (n Needs) Rank(run *v1.AgentRun) int {
	if len(n.Of(run)) > 0 {
		return Looks[v1.PhaseBlocked].Rank
	}
	return LookOf(Badge(run)).Rank
}

// CompareChildren sorts those that need attention first. Within a rank the order
// is that of creation, so a child keeps its place between working and waiting.
func (n Needs) CompareChildren(a, b *v1.AgentRun) int {
	return cmp.Or(cmp.Compare(n.Rank(a), n.Rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), CompareNames(a, b))
}
