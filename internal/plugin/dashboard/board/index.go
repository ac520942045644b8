package board

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// index keeps what every frame asks for, so that a run's page costs the same among any number of runs.
type index struct {
	runs map[types.NamespacedName]*v1.AgentRun
	// children holds them by name, under their parent's key.
	children map[types.NamespacedName]map[string]*v1.AgentRun
	needy    map[types.NamespacedName]*v1.AgentRun
	// needs is nil after a change.
	needs display.Needs
}

func newIndex() *index {
	return &index{
		runs: map[types.NamespacedName]*v1.AgentRun{}, needy: map[types.NamespacedName]*v1.AgentRun{},
		children: map[types.NamespacedName]map[string]*v1.AgentRun{},
	}
}

func parentOf(run *v1.AgentRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Spec.Parent}
}

func (x *index) set(run *v1.AgentRun) {
	key, parent := client.ObjectKeyFromObject(run), parentOf(run)
	x.remove(key)
	// No page shows them.
	run.ManagedFields = nil
	if x.runs[key] = run; display.NeedsPerson(run) {
		x.needy[key] = run
	}
	if x.children[parent] == nil {
		x.children[parent] = map[string]*v1.AgentRun{}
	}
	x.children[parent][run.Name] = run
}

func (x *index) remove(key types.NamespacedName) {
	x.needs = nil
	run := x.runs[key]
	if run == nil {
		return
	}
	delete(x.runs, key)
	delete(x.needy, key)
	parent := parentOf(run)
	if delete(x.children[parent], run.Name); len(x.children[parent]) == 0 {
		delete(x.children, parent)
	}
}
