package agentrun_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"agentrun.dev/agentrun/internal/agentrun"
)

func TestNames(t *testing.T) {
	rules{
		"the child a of the run p is p-a": func(w *world) { equal(w, "the name", agentrun.ChildName("p", "a"), "p-a") },
		"a child's name must be a DNS label, and not parent": func(w *world) {
			for _, name := range []string{"", "parent", "Upper", "a b", "-a", "a.b", "../a", "é", strings.Repeat("a", 64)} {
				equal(w, "refusing "+name, agentrun.CheckChildName(name) != nil, true)
			}
			equal(w, "the error", agentrun.CheckChildName("fix-1"), nil)
		},
		"only the pods of earlier executions are old": func(w *world) {
			r := w.working()
			first := r.Status.Execution.PodName
			r.drain()
			equal(w, "the first being old", agentrun.IsOldPod(r.AgentRun, first, ""), true)
			equal(w, "another being old", agentrun.IsOldPod(r.AgentRun, r.Status.Execution.PodName, "") || agentrun.IsOldPod(r.AgentRun, "debug", ""), false)
		},
	}.check(t)
}

func TestTheLongestNamesGiveValidAndDistinctNames(t *testing.T) {
	label := rapid.StringMatching(`[a-z0-9][-a-z0-9]{20,60}[a-z0-9]`)
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		r := w.create(rapid.StringMatching(`[a-z]([a-z]\.[a-z]|-[a-z]-[a-z]){13,15}[a-z]`).Draw(t, "run"))
		name := label.Draw(t, "child")
		names := []string{
			r.Status.Execution.PodName, agentrun.ChildName(r.Name, name+"a"), agentrun.ChildName(r.Name, name+"b"),
			agentrun.MessageName(r.AgentRun, name+"a"), agentrun.MessageName(r.AgentRun, name+"b"),
		}
		for _, name := range names {
			equal(w, "what is wrong with "+name, append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...), nil)
		}
		equal(w, "two names being the same", names[1] == names[2] || names[3] == names[4], false)
	})
}
