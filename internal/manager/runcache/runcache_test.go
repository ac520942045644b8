package runcache_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "team", Name: name}
}

func run(uid types.UID, version int) *v1.AgentRun {
	return &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "p", UID: uid, ResourceVersion: fmt.Sprint(version)}}
}

func describe(run *v1.AgentRun) string {
	if run == nil {
		return "none"
	}
	return string(run.UID) + run.ResourceVersion
}

func TestWhatTheCacheKeepsAndTells(t *testing.T) {
	for name, c := range map[string]struct {
		// act finds version 9 of the run a.
		act  func(c *runcache.Cache)
		want string
		told []string
	}{
		"versions are compared as numbers":                {func(c *runcache.Cache) { c.Set(run("a", 10)) }, "a10", []string{"a9>a10"}},
		"the watch does not undo an own write":            {func(c *runcache.Cache) { c.Refresh(run("a", 12)); c.Set(run("a", 10)) }, "a12", []string{"a9>a12"}},
		"an own write is told once, though it is watched": {func(c *runcache.Cache) { c.Refresh(run("a", 10)); c.Set(run("a", 10)) }, "a10", []string{"a9>a10"}},
		"a late read undoes nothing":                      {func(c *runcache.Cache) { c.Refresh(run("a", 8)) }, "a9", nil},
		"a late write brings no deleted run back":         {func(c *runcache.Cache) { c.Delete(key("p")); c.Refresh(run("a", 10)) }, "none", []string{"a9>none"}},
		"a new run of the name waits for the watch":       {func(c *runcache.Cache) { c.Refresh(run("b", 10)) }, "a9", nil},
		"a replaced run is a deletion and a creation":     {func(c *runcache.Cache) { c.Set(run("b", 10)) }, "b10", []string{"a9>none", "none>b10"}},
		"the deletion of an unknown run is nothing":       {func(c *runcache.Cache) { c.Delete(key("q")) }, "a9", nil},
	} {
		t.Run(name, func(t *testing.T) {
			cache := runcache.New()
			cache.Set(run("a", 9))
			var told []string
			known, err := cache.Listen(t.Context(), func(before, after *v1.AgentRun) { told = append(told, describe(before)+">"+describe(after)) })
			if err != nil || len(known) != 1 {
				t.Fatalf("Listen returned %v, %v", known, err)
			}
			changed, stop := cache.Watch(key("p"))
			defer stop()
			stopped, stopNow := cache.Watch(key("p"))
			stopNow()

			c.act(cache)
			if got := describe(cache.Get(key("p"))); got != c.want || !slices.Equal(told, c.told) {
				t.Errorf("the cache has %s and told %q, want %s and %q", got, told, c.want, c.told)
			}
			if len(changed) != min(len(c.told), 1) || len(stopped) > 0 {
				t.Errorf("a watcher has %d signals and a stopped one %d, after %q", len(changed), len(stopped), told)
			}
		})
	}
}

func TestLookupsFollowParentsWithinANamespaceAndEndInACycle(t *testing.T) {
	cache := runcache.New()
	for name, parent := range map[string]string{"p": "", "a": "p", "b": "p", "x": "a", "gone": "p", "orphan": "absent", "c1": "c2", "c2": "c1", "tail": "c1"} {
		cache.Set(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, Spec: v1.AgentRunSpec{Parent: parent}})
	}
	cache.Set(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "stranger"}, Spec: v1.AgentRunSpec{Parent: "p"}})
	cache.Delete(key("gone"))
	var family []string
	for node := range cache.Family(key("x")).Root().Subtree() {
		family = append(family, node.Run.Name)
	}
	for want, got := range map[string][]string{
		"[x a p]":         cache.Above(key("x")),
		"[orphan absent]": cache.Above(key("orphan")),
		"[tail c1 c2]":    cache.Above(key("tail")),
		"[x]":             cache.Below(key("a")),
		"[orphan]":        cache.Below(key("absent")),
		"[c1 tail]":       cache.Below(key("c2")),
		"[a b p x]":       slices.Sorted(slices.Values(family)),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestATreeIsFoundWithWhatDependsOnItAndNothingElse(t *testing.T) {
	cache, version := runcache.New(), 0
	set := func(name string, change func(*v1.AgentRun)) {
		version++
		changed := run(types.UID(name), version)
		changed.Name, changed.Status.Phase = name, v1.PhasePending
		change(changed)
		cache.Set(changed)
	}
	want := func(tree types.UID, names ...string) {
		t.Helper()
		if got := slices.Sorted(maps.Keys(cache.AroundTree("team", tree))); !slices.Equal(got, names) {
			t.Errorf("around the tree %s are %q, want %q", tree, got, names)
		}
	}
	set("root", func(*v1.AgentRun) {})
	set("other", func(*v1.AgentRun) {})
	set("child", func(r *v1.AgentRun) { r.Spec.Parent = "root" })
	set("taker", func(r *v1.AgentRun) { r.Spec.Handoff = &v1.Handoff{FromRun: "root"} })
	want("root", "child", "root", "taker")
	want("other", "other")

	set("child", func(r *v1.AgentRun) { r.Spec.Parent, r.Status.Ledger.RootUID = "root", "root" })
	set("taker", func(r *v1.AgentRun) {
		r.Spec.Handoff, r.Status.Handoff = &v1.Handoff{FromRun: "root"}, &v1.HandoffStatus{}
	})
	want("child")
	want("root", "child", "root")

	cache.Delete(key("root"))
	want("root", "child")
	cache.Delete(key("child"))
	want("root")
}
