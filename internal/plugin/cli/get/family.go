package get

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

// family is the runs as last seen, since a run's mark depends on its descendants too.
type family struct {
	runs, needy map[client.ObjectKey]*v1.AgentRun
}

func newFamily() family {
	return family{map[client.ObjectKey]*v1.AgentRun{}, map[client.ObjectKey]*v1.AgentRun{}}
}

// apply takes in an update, and returns the ancestors of its runs, whose marks it may have changed.
func (f family) apply(update follow.Update[*v1.AgentRun]) (above []*v1.AgentRun) {
	for _, run := range update.Deleted {
		delete(f.runs, client.ObjectKeyFromObject(run))
		delete(f.needy, client.ObjectKeyFromObject(run))
	}
	for _, run := range update.Changed {
		key := client.ObjectKeyFromObject(run)
		delete(f.needy, key)
		if f.runs[key] = run; display.NeedsPerson(run) {
			f.needy[key] = run
		}
	}
	seen := map[*v1.AgentRun]bool{}
	for _, run := range slices.Concat(update.Changed, update.Deleted) {
		for parent := f.parent(run); parent != nil && !seen[parent]; parent = f.parent(parent) {
			seen[parent], above = true, append(above, parent)
		}
	}
	return above
}

// addTrees takes in some runs with their descendants. Someone who may not list runs still sees those that they name.
func (f family) addTrees(ctx context.Context, cluster client.WithWatch, roots []*v1.AgentRun) error {
	f.apply(follow.Update[*v1.AgentRun]{Changed: roots})
	for _, root := range roots {
		if len(root.Status.Children) == 0 || display.Badge(root).Done() {
			continue
		}
		tree, err := follow.Tree(ctx, cluster, client.ObjectKeyFromObject(root))
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		f.apply(follow.Update[*v1.AgentRun]{Changed: tree})
	}
	return nil
}

func (f family) parent(run *v1.AgentRun) *v1.AgentRun {
	return f.runs[client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Parent}]
}

func (f family) needs() display.Needs {
	return display.FindNeeds(slices.Collect(maps.Values(f.needy)), f.parent)
}
