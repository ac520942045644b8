package controllers_test

import (
	"context"
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/test/memcluster"
)

type failingLists struct{ client.Reader }

func (failingLists) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("the API server is down")
}

func TestTheSweep(t *testing.T) {
	for name, c := range map[string]struct {
		// prepare finds a sweep whose cache has never seen the run, which is live.
		prepare       func(cluster *memcluster.Cluster, sweep *controllers.SweepReconciler, remove func())
		removed, fail bool
	}{
		"removes a deleted run's data":                       {removed: true, prepare: func(_ *memcluster.Cluster, _ *controllers.SweepReconciler, remove func()) { remove() }},
		"keeps a live run's data, though its cache is stale": {prepare: func(*memcluster.Cluster, *controllers.SweepReconciler, func()) {}},
		"removes nothing while the API server fails": {fail: true, prepare: func(cluster *memcluster.Cluster, sweep *controllers.SweepReconciler, _ func()) {
			sweep.Live = failingLists{cluster}
		}},
		"keeps the data of a namespace that it does not serve": {prepare: func(_ *memcluster.Cluster, sweep *controllers.SweepReconciler, remove func()) {
			remove()
			sweep.Namespaces = []string{"other"}
		}},
		"keeps another cluster's data": {prepare: func(cluster *memcluster.Cluster, sweep *controllers.SweepReconciler, remove func()) {
			remove()
			sweep.Store = store.New(cluster.Bucket, "restored", store.Limits{})
		}},
		"keeps a deleted root's files for a child that was orphaned": {prepare: func(cluster *memcluster.Cluster, sweep *controllers.SweepReconciler, remove func()) {
			cluster.Start("c", v1.AgentRunSpec{Parent: "p"})
			cluster.NewManager().Settle()
			remove()
			sweep.Runs = cluster.NewManager().Runs
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := memcluster.New(t)
			sweep, writer := &controllers.SweepReconciler{Runs: cluster.NewManager().Runs}, cluster.NewManager()
			cluster.Start("p", v1.AgentRunSpec{Prompt: "go"})
			writer.Settle()
			c.prepare(cluster, sweep, func() { must(t, cluster.Delete(t.Context(), cluster.Run("p"))) })

			_, sweepErr := sweep.Reconcile(t.Context(), reconcile.Request{})
			owners, err := writer.Store.Owners(t.Context(), memcluster.Namespace)
			if must(t, err); (sweepErr != nil) != c.fail || (len(owners) == 0) != c.removed {
				t.Errorf("the sweep returned %v, and left %v", sweepErr, owners)
			}
		})
	}
}
