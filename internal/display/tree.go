package display

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Tree is a run with its children, in the order to show them.
type Tree struct {
	Run      *v1.AgentRun
	Children []Tree
}

// Forest arranges runs under their parents, each run once. The roots, by name, are
// the runs whose parent is not among them. One run of each cycle follows.
func Forest(runs []*v1.AgentRun) []Tree {
	family := newFamily(runs)
	runs = slices.SortedFunc(slices.Values(runs), CompareNames)
	var forest []Tree
	for _, run := range runs {
		if family.parent(run) == nil {
			forest = append(forest, family.grow(run))
		}
	}
	for _, run := range runs {
		if !family.placed[run] {
			forest = append(forest, family.grow(family.cycleAbove(run)))
		}
	}
	return forest
}

// Subtree returns the tree of the run with this key, if it is among runs.
func Subtree(runs []*v1.AgentRun, key types.NamespacedName) (Tree, bool) {
	family := newFamily(runs)
	if run := family.byName[key]; run != nil {
		return family.grow(run), true
	}
	return Tree{}, false
}

// Runs returns the runs of a tree, each before its children.
func (t Tree) Runs() []*v1.AgentRun {
	runs := []*v1.AgentRun{t.Run}
	for _, child := range t.Children {
		runs = append(runs, child.Runs()...)
	}
	return runs
}

type family struct {
	byName   map[types.NamespacedName]*v1.AgentRun
	children map[*v1.AgentRun][]*v1.AgentRun
	placed   map[*v1.AgentRun]bool
	needs    Needs
}

func newFamily(runs []*v1.AgentRun) family {
	f := family{map[types.NamespacedName]*v1.AgentRun{}, map[*v1.AgentRun][]*v1.AgentRun{}, map[*v1.AgentRun]bool{}, nil}
	for _, run := range runs {
		f.byName[keyOf(run)] = run
	}
	for _, run := range runs {
		if parent := f.parent(run); parent != nil {
			f.children[parent] = append(f.children[parent], run)
		}
	}
	f.needs = FindNeeds(runs, f.parent)
	return f
}

func (f family) parent(run *v1.AgentRun) *v1.AgentRun {
	return f.byName[types.NamespacedName{Namespace: run.Namespace, Name: run.Spec.Parent}]
}

func (f family) cycleAbove(run *v1.AgentRun) *v1.AgentRun {
	for seen := map[*v1.AgentRun]bool{}; !seen[run]; run = f.parent(run) {
		seen[run] = true
	}
	return run
}

func (f family) grow(run *v1.AgentRun) Tree {
	f.placed[run] = true
	tree := Tree{Run: run}
	for _, child := range slices.SortedFunc(slices.Values(f.children[run]), f.needs.CompareChildren) {
		if !f.placed[child] {
			tree.Children = append(tree.Children, f.grow(child))
		}
	}
	return tree
}
