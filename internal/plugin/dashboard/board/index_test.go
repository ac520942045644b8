package board

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

func TestTheIndexAgreesWithAScanAfterAnyChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, names := &Board{index: newIndex()}, rapid.SampledFrom([]string{"a", "b", "c", "d"})
		for range 20 {
			run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: names.Draw(t, "name")}, Spec: v1.AgentRunSpec{Parent: names.Draw(t, "parent")}}
			run.Status.Phase = rapid.SampledFrom([]v1.Phase{v1.PhaseBlocked, v1.PhaseError}).Draw(t, "phase")
			b.Needs()
			if b.set(run); rapid.Bool().Draw(t, "delete") {
				b.remove(types.NamespacedName{Name: names.Draw(t, "deleted")})
			}
		}
		waiting := 0
		for _, run := range b.All() {
			if display.NeedsPerson(run) {
				waiting++
			}
			tree, _ := display.Subtree(b.All(), types.NamespacedName{Name: run.Name})
			needy := slices.DeleteFunc(tree.Runs(), func(run *v1.AgentRun) bool { return !display.NeedsPerson(run) })
			if got := b.Needs().Of(run); len(got) != len(needy) {
				t.Fatalf("%d runs under %s need a person, want %d", len(got), run.Name, len(needy))
			}
			if got, want := len(b.Descendants(run)), len(tree.Runs()); got != want {
				t.Fatalf("%s has a tree of %d, want %d", run.Name, got, want)
			}
		}
		if b.Waiting() != waiting {
			t.Fatalf("%d wait, want %d", b.Waiting(), waiting)
		}
	})
}
