package tree

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

func TestASmallTreeIsReadAloneAndALargeOneWithItsNamespace(t *testing.T) {
	parents := map[string]string{"small": "", "a": "small", "b": "small", "c": "a", "ring": "back", "back": "ring", "wide": ""}
	for i := range maxQuestions {
		parents[fmt.Sprint("w", i)] = "wide"
	}
	builder := fake.NewClientBuilder().WithScheme(session.Scheme()).
		WithIndex(&v1.AgentRun{}, "metadata.name", func(run client.Object) []string { return []string{run.GetName()} }).
		WithIndex(&v1.AgentRun{}, "spec.parent", func(run client.Object) []string { return []string{run.(*v1.AgentRun).Spec.Parent} })
	for name, parent := range parents {
		builder.WithObjects(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: v1.AgentRunSpec{Parent: parent}})
	}
	cluster := builder.Build()
	for root, want := range map[string]int{"small": 4, "a": 2, "ring": 2, "none": 0, "wide": len(parents)} {
		if runs, err := descend(t.Context(), cluster, client.ObjectKey{Namespace: "ns", Name: root}); err != nil || len(runs) != want {
			t.Errorf("%s: got %d runs and %v, want %d", root, len(runs), err, want)
		}
	}
}
