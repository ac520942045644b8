package controllers

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

// arrivals lets new roots into the reconciler's queue one at a time. Each start sets off
// a dozen writes, so thousands at once would bury the wakes of the runs that are there.
// The pace is the API server's own: the next comes in when the last has its first status.
type arrivals struct {
	cache *runcache.Cache
	line  priorityqueue.PriorityQueue[reconcile.Request]
	// patience keeps a run whose first write is stuck from holding up those behind it.
	patience time.Duration

	mu sync.Mutex
	// The line moves in rounds, with one run of each namespace in a round.
	round int
	// lastRound is that of each waiting namespace's last run.
	lastRound map[string]int
}

func newArrivals(cache *runcache.Cache) *arrivals {
	return &arrivals{cache: cache, line: priorityqueue.New[reconcile.Request]("arrivals"), patience: 250 * time.Millisecond, lastRound: map[string]int{}}
}

// isArrival leaves children out: their parent's limits pace them.
func isArrival(run *v1.AgentRun) bool {
	return run != nil && run.Status.Phase == "" && run.Spec.Parent == ""
}

// add puts a run behind those of its own namespace only, so that one team's flood delays no other.
func (a *arrivals) add(run *v1.AgentRun) {
	a.mu.Lock()
	defer a.mu.Unlock()
	round := max(a.round, a.lastRound[run.Namespace]) + 1
	a.lastRound[run.Namespace] = round
	a.line.AddWithOpts(priorityqueue.AddOpts{Priority: new(-round)}, requestFor(run))
}

// admit feeds queue until ctx ends.
func (a *arrivals) admit(ctx context.Context, queue requestQueue) {
	context.AfterFunc(ctx, a.line.ShutDown)
	for request, open := a.next(); open; request, open = a.next() {
		changed, stop := a.cache.Watch(request.NamespacedName)
		queue.Add(request)
		if isArrival(a.cache.Get(request.NamespacedName)) {
			select {
			case <-changed:
			case <-time.After(a.patience):
			}
		}
		stop()
	}
}

func (a *arrivals) next() (reconcile.Request, bool) {
	request, priority, closed := a.line.GetWithPriority()
	if closed {
		return request, false
	}
	a.line.Done(request)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.round = -priority; a.lastRound[request.Namespace] <= a.round {
		delete(a.lastRound, request.Namespace)
	}
	return request, true
}
