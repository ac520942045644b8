package reclaim

import (
	"cmp"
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

// listing is the trees of a namespace.
type listing struct {
	namespace string
	at        time.Time
	trees     map[store.Owner]*tree
}

func treeOf(run *v1.AgentRun) store.Owner {
	return store.Owner{Namespace: run.Namespace, UID: agentrun.TreeUID(run)}
}

func hasWorker(run *v1.AgentRun) bool {
	execution := run.Status.Execution
	return execution != nil && (execution.State != v1.ExecutionEnded || agentrun.IsStoring(run))
}

func sortedByNamespace(runs []*v1.AgentRun) []*v1.AgentRun {
	return slices.SortedFunc(slices.Values(runs), func(a, b *v1.AgentRun) int { return cmp.Compare(a.Namespace, b.Namespace) })
}

// find returns a tree, or nil if none of its runs is left.
func (r *Reclaimer) find(owner store.Owner) *tree {
	if now := r.clock.Now(); r.listed.namespace != owner.Namespace || now.Sub(r.listed.at) >= listLifetime {
		r.listed = listing{owner.Namespace, now, group(r.cache.List(owner.Namespace), now)}
	}
	return r.listed.trees[owner]
}

func group(runs []*v1.AgentRun, now time.Time) map[store.Owner]*tree {
	trees, byName := map[store.Owner]*tree{}, map[string]*v1.AgentRun{}
	for _, run := range runs {
		owner := treeOf(run)
		if trees[owner] == nil {
			trees[owner] = &tree{Owner: owner, at: now}
		}
		trees[owner].runs, byName[run.Name] = append(trees[owner].runs, run), run
	}
	unsettle := func(name string) {
		if run := byName[name]; run != nil {
			trees[treeOf(run)].unsettled = true
		}
	}
	for _, run := range runs {
		// A run gets its tree and its first files only as it starts. One that was cancelled
		// before that may start yet, from the checkpoint of its spawn.
		if agentrun.AwaitsRestore(run) || run.Status.Settings == nil && !run.Status.Phase.Done() {
			unsettle(run.Name)
			unsettle(run.Spec.Parent)
		} else if parent := byName[run.Spec.Parent]; parent != nil && run.Status.Settings == nil && treeOf(parent) != treeOf(run) {
			trees[treeOf(parent)].runs = append(trees[treeOf(parent)].runs, run)
		}
		if agentrun.AwaitsHandoff(run) {
			unsettle(run.Name)
			unsettle(run.Spec.Handoff.FromRun)
		}
		restored := store.OwnerOf(run).UID != run.UID
		spawning := slices.ContainsFunc(run.Status.Children, func(child v1.Child) bool { return byName[child.Name] == nil })
		if spawning || restored && now.Sub(run.CreationTimestamp.Time) < restoreTime {
			unsettle(run.Name)
		}
	}
	return trees
}
