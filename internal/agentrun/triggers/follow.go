package triggers

import (
	"cmp"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/repourl"
)

// Follower returns the one trigger, of a namespace's, that follows a run's pull request in a
// repository: the run's own, else the one that does already, else the oldest. It is nil if none watches there.
func Follower(all []v1.AgentTrigger, run *v1.AgentRun, repository string) *v1.AgentTrigger {
	var candidates []*v1.AgentTrigger
	for i := range all {
		if forge := all[i].Spec.Forge; forge != nil && repourl.Same(forge.URL, repository) {
			candidates = append(candidates, &all[i])
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	pull := agentrun.PullRequestIn(&run.Status, repository)
	rank := func(trigger *v1.AgentTrigger) int {
		switch {
		case Started(trigger.Name, run):
			return 0
		case pull != nil && pull.Trigger == trigger.Name:
			return 1
		}
		return 2
	}
	return slices.MinFunc(candidates, func(a, b *v1.AgentTrigger) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// SubjectFor returns what a forge's trigger started a run for, or nil if it did not.
func SubjectFor(trigger *v1.AgentTrigger, run *v1.AgentRun) *v1.Subject {
	if !Started(trigger.Name, run) {
		return nil
	}
	if subject := agentrun.SubjectOf(run); subject != nil && repourl.Same(subject.Repository, trigger.Spec.Forge.URL) {
		return subject
	}
	return nil
}

// Follows reports whether a trigger's listener may see and steer a run.
func Follows(trigger *v1.AgentTrigger, run *v1.AgentRun) bool {
	if trigger.Spec.Forge == nil {
		return false
	}
	pull := agentrun.PullRequestIn(&run.Status, trigger.Spec.Forge.URL)
	return pull != nil && pull.Trigger == trigger.Name || SubjectFor(trigger, run) != nil
}

// Name returns a trigger's name, or nothing for nil.
func Name(trigger *v1.AgentTrigger) string {
	if trigger == nil {
		return ""
	}
	return trigger.Name
}
