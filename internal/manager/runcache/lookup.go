package runcache

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Get returns a run, or nil.
func (c *Cache) Get(key types.NamespacedName) *v1.AgentRun {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.namespaces[key.Namespace].Run(key.Name)
}

// List returns the runs of a namespace.
func (c *Cache) List(namespace string) []*v1.AgentRun {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.namespaces[namespace].runs))
}

// Count returns how many runs a namespace has.
func (c *Cache) Count(namespace string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.namespaces[namespace].runs)
}

// AroundTree returns, by name and at one instant, the runs of the tree with this UID, their
// children, and the runs that have yet to take over from one of them.
func (c *Cache) AroundTree(namespace string, tree types.UID) map[string]*v1.AgentRun {
	c.mu.RLock()
	defer c.mu.RUnlock()
	n, around := c.namespaces[namespace], map[string]*v1.AgentRun{}
	for _, name := range n.byTree[tree] {
		around[name] = n.runs[name]
		maps.Copy(around, n.byParent[name])
		for _, child := range n.runs[name].Status.Children {
			if run := n.runs[child.Name]; run != nil {
				around[child.Name] = run
			}
		}
	}
	for name := range n.awaitingHandoff {
		if run := n.runs[name]; treeUID(n.runs[run.Spec.Handoff.FromRun]) == tree {
			around[name] = run
		}
	}
	return around
}

// Family returns a run in its tree as that stands at one instant, or nil.
func (c *Cache) Family(key types.NamespacedName) *agentrun.Node {
	c.mu.RLock()
	defer c.mu.RUnlock()
	n := c.namespaces[key.Namespace]
	if run := n.Run(key.Name); run != nil {
		return agentrun.Family(n, run)
	}
	return nil
}

// Above returns the name in key, and those that spec.parent leads to from there.
func (c *Cache) Above(key types.NamespacedName) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var names []string
	for name := key.Name; name != "" && !slices.Contains(names, name); {
		names = append(names, name)
		run := c.namespaces[key.Namespace].Run(name)
		if run == nil {
			break
		}
		name = run.Spec.Parent
	}
	return names
}

// Below returns the names of the runs whose spec.parent leads to the name in key.
func (c *Cache) Below(key types.NamespacedName) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	names := []string{key.Name}
	for i := 0; i < len(names); i++ {
		for run := range c.namespaces[key.Namespace].WithParent(names[i]) {
			// Each run has one parent, so a cycle can only lead back to the start.
			if run.Name != key.Name {
				names = append(names, run.Name)
			}
		}
	}
	return names[1:]
}
