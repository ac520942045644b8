package reclaim

import (
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

// restoreTime is how long a restore from a backup may take to bring back all runs of a tree.
const restoreTime = time.Hour

// tree is the runs that share blobs, as the cache had them at one instant.
//
// An old view is safe. Whatever a run has come to need since then was either needed
// in that view too, or stored after it.
type tree struct {
	store.Owner
	runs []*v1.AgentRun
	at   time.Time
	// unsettled is set while something needs a checkpoint that no status names yet.
	unsettled bool
}

func treeOf(run *v1.AgentRun) store.Owner {
	return store.Owner{Namespace: run.Namespace, UID: agentrun.TreeUID(run)}
}

func hasWorker(run *v1.AgentRun) bool {
	execution := run.Status.Execution
	return execution != nil && (execution.State != v1.ExecutionEnded || agentrun.IsStoring(run))
}

// find returns a tree, or nil if none of its runs is left.
func (r *Reclaimer) find(owner store.Owner) *tree {
	found := &tree{Owner: owner, at: r.clock.Now()}
	around := r.cache.AroundTree(owner.Namespace, owner.UID)
	member := func(name string) bool { return around[name] != nil && treeOf(around[name]) == owner }
	for name, run := range around {
		own, child := member(name), member(run.Spec.Parent)
		// A run gets its tree and its first files only as it starts. One that was cancelled
		// before that may start yet, from the checkpoint of its spawn.
		starting := agentrun.AwaitsRestore(run) || run.Status.Settings == nil && !run.Status.Phase.Done()
		if own || child && !starting && run.Status.Settings == nil {
			found.runs = append(found.runs, run)
		}
		spawning := slices.ContainsFunc(run.Status.Children, func(child v1.Child) bool { return around[child.Name] == nil })
		restoring := store.OwnerOf(run).UID != run.UID && found.at.Sub(run.CreationTimestamp.Time) < restoreTime
		takingOver := agentrun.AwaitsHandoff(run) && (own || member(run.Spec.Handoff.FromRun))
		if starting && (own || child) || own && (spawning || restoring) || takingOver {
			found.unsettled = true
		}
	}
	if len(found.runs) == 0 {
		return nil
	}
	return found
}
