package follow

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxQuestions is how many runs are asked for their children before it is cheaper to list them all.
const maxQuestions = 64

// Tree returns at least a run and its descendants. A small tree costs
// the same however many other runs its namespace holds.
func Tree(ctx context.Context, cluster client.WithWatch, root client.ObjectKey) (runs []*v1.AgentRun, err error) {
	level, err := Runs(cluster, Only(root)...).List(ctx)
	for len(level) > 0 && err == nil {
		runs = append(runs, level...)
		expected := len(runs)
		for _, run := range level {
			expected += len(run.Status.Children)
		}
		if expected > maxQuestions {
			return Runs(cluster, client.InNamespace(root.Namespace)).List(ctx)
		}
		var group errgroup.Group
		children := make([][]*v1.AgentRun, len(level))
		for i, run := range level {
			group.Go(func() (err error) {
				children[i], err = Children(cluster, run).List(ctx)
				return err
			})
		}
		err = group.Wait()
		// Only the root can close a cycle.
		level = slices.DeleteFunc(slices.Concat(children...), func(run *v1.AgentRun) bool { return run.Name == root.Name })
	}
	return runs, err
}
