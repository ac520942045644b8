package triggers

import (
	"cmp"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

const defaultMaxActiveRuns = 5

// Queue is what follows for a trigger's runs.
type Queue struct {
	// Release lists the runs that may start now.
	Release []*v1.AgentRun
	// Active and Queued are the counts once they have.
	Active, Queued int32
}

// DecideQueue lets a trigger's queued runs start, first come first served.
func DecideQueue(maxActiveRuns int32, runs []*v1.AgentRun) Queue {
	var queue Queue
	var waiting []*v1.AgentRun
	for _, run := range runs {
		switch {
		case !agentrun.Working(run):
		case agentrun.QueuedByTrigger(run):
			waiting = append(waiting, run)
		default:
			queue.Active++
		}
	}
	// Within a second, the shorter name has the lower number.
	slices.SortFunc(waiting, func(a, b *v1.AgentRun) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	room := min(max(cmp.Or(maxActiveRuns, defaultMaxActiveRuns)-queue.Active, 0), int32(len(waiting)))
	queue.Release, queue.Active, queue.Queued = waiting[:room], queue.Active+room, int32(len(waiting))-room
	return queue
}
