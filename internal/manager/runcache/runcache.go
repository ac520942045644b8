// Package runcache indexes the AgentRuns that an informer holds, as trees. It also
// takes this process's own writes, so that nothing waits for the watch to bring
// them back. The runs that it returns are shared, and must not be changed.
package runcache

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Cache holds the latest known version of each run.
type Cache struct {
	mu         sync.RWMutex
	namespaces map[string]namespace
	feed       toolscache.ResourceEventHandlerRegistration
	listeners  []Listener
	watchers   map[types.NamespacedName]sets.Set[chan struct{}]
}

// Listener hears of a change. For a new run before is nil, and for a deleted one after.
type Listener func(before, after *v1.AgentRun)

// New returns an empty cache.
func New() *Cache {
	return &Cache{namespaces: map[string]namespace{}, watchers: map[types.NamespacedName]sets.Set[chan struct{}]{}}
}

type namespace struct {
	runs map[string]*v1.AgentRun
	// byParent holds the runs under their spec.parent, whether or not that exists.
	byParent map[string]map[string]*v1.AgentRun
	// byTree holds the names of the runs that share blobs. Most trees have one run, so a list is smallest.
	byTree          map[types.UID][]string
	awaitingHandoff sets.Set[string]
}

func (n namespace) Run(name string) *v1.AgentRun { return n.runs[name] }

func (n namespace) WithParent(name string) iter.Seq[*v1.AgentRun] {
	return maps.Values(n.byParent[name])
}

// Follow feeds the cache from an informer. A cache that is fed by hand is always synced.
func (c *Cache) Follow(informer cache.Informer) error {
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { c.Set(object.(*v1.AgentRun)) },
		UpdateFunc: func(_, object any) { c.Set(object.(*v1.AgentRun)) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				c.Delete(name.AsNamespacedName())
			}
		},
	})
	c.feed = registration
	return err
}

// Synced reports whether the cache has every run. Until then its trees are partial.
func (c *Cache) Synced() bool { return c.feed == nil || c.feed.HasSynced() }

// Set takes a run from the watch.
func (c *Cache) Set(run *v1.AgentRun) {
	key := client.ObjectKeyFromObject(run)
	// A watch that was broken reports a run that was replaced as one update.
	if known := c.Get(key); known != nil && known.UID != run.UID {
		c.Delete(key)
	}
	c.change(key, func(known *v1.AgentRun) *v1.AgentRun {
		if known != nil && agentrun.Version(known) > agentrun.Version(run) {
			return known
		}
		return run
	})
}

// Delete takes a deletion from the watch.
func (c *Cache) Delete(key types.NamespacedName) {
	c.change(key, func(*v1.AgentRun) *v1.AgentRun { return nil })
}

// Refresh takes a run that was just written or read. It adds none, since the
// watch may have reported its deletion already.
func (c *Cache) Refresh(run *v1.AgentRun) {
	agentrun.TrimManagedFields(run)
	c.change(client.ObjectKeyFromObject(run), func(known *v1.AgentRun) *v1.AgentRun {
		if known != nil && known.UID == run.UID && agentrun.Version(known) < agentrun.Version(run) {
			return run
		}
		return known
	})
}

func (c *Cache) change(key types.NamespacedName, choose func(known *v1.AgentRun) *v1.AgentRun) {
	c.mu.Lock()
	before := c.namespaces[key.Namespace].runs[key.Name]
	after := choose(before)
	if after != before {
		c.replace(key, before, after)
	}
	changed := after != before && (before == nil || after == nil || before.ResourceVersion != after.ResourceVersion)
	if changed {
		for watcher := range c.watchers[key] {
			select {
			case watcher <- struct{}{}:
			default:
			}
		}
	}
	listeners := c.listeners
	c.mu.Unlock()

	if changed {
		for _, listener := range listeners {
			listener(before, after)
		}
	}
}

func (c *Cache) replace(key types.NamespacedName, before, after *v1.AgentRun) {
	n, ok := c.namespaces[key.Namespace]
	if !ok {
		n = namespace{
			runs: map[string]*v1.AgentRun{}, byParent: map[string]map[string]*v1.AgentRun{},
			byTree: map[types.UID][]string{}, awaitingHandoff: sets.New[string](),
		}
		c.namespaces[key.Namespace] = n
	}
	n.moveToTree(key.Name, treeUID(before), treeUID(after))
	if before != nil {
		delete(n.runs, key.Name)
		n.awaitingHandoff.Delete(key.Name)
		delete(n.byParent[before.Spec.Parent], key.Name)
		if len(n.byParent[before.Spec.Parent]) == 0 {
			delete(n.byParent, before.Spec.Parent)
		}
	}
	if after != nil {
		n.runs[key.Name] = after
		if agentrun.AwaitsHandoff(after) {
			n.awaitingHandoff.Insert(key.Name)
		}
		if parent := after.Spec.Parent; parent != "" {
			if n.byParent[parent] == nil {
				n.byParent[parent] = map[string]*v1.AgentRun{}
			}
			n.byParent[parent][key.Name] = after
		}
	}
	if len(n.runs) == 0 {
		delete(c.namespaces, key.Namespace)
	}
}

func treeUID(run *v1.AgentRun) types.UID {
	if run == nil {
		return ""
	}
	return agentrun.TreeUID(run)
}

func (n namespace) moveToTree(name string, from, to types.UID) {
	if from == to {
		return
	}
	if n.byTree[from] = slices.DeleteFunc(n.byTree[from], func(member string) bool { return member == name }); len(n.byTree[from]) == 0 {
		delete(n.byTree, from)
	}
	if to != "" {
		n.byTree[to] = append(n.byTree[to], name)
	}
}

// Listen waits until the cache is synced, and returns its runs. It calls listener after every later change.
func (c *Cache) Listen(ctx context.Context, listener Listener) ([]*v1.AgentRun, error) {
	if c.feed != nil && !toolscache.WaitFor(ctx, "", c.feed.HasSyncedChecker()) {
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(slices.Clip(c.listeners), listener)
	var runs []*v1.AgentRun
	for _, n := range c.namespaces {
		runs = slices.AppendSeq(runs, maps.Values(n.runs))
	}
	return runs, nil
}

// Watch signals after one run has changed, until stop is called.
func (c *Cache) Watch(key types.NamespacedName) (changed <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers[key] == nil {
		c.watchers[key] = sets.New[chan struct{}]()
	}
	c.watchers[key].Insert(watcher)
	return watcher, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.watchers[key].Delete(watcher).Len() == 0 {
			delete(c.watchers, key)
		}
	}
}
