package follow

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestASmallTreeIsReadAloneAndALargeOneWithItsNamespace(t *testing.T) {
	parents := map[string]string{"small": "", "a": "small", "b": "small", "c": "a", "ring": "back", "back": "ring", "wide": ""}
	for i := range maxQuestions {
		parents[fmt.Sprint("w", i)] = "wide"
	}
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	builder := fake.NewClientBuilder().WithScheme(scheme).
		WithIndex(&v1.AgentRun{}, "metadata.name", func(run client.Object) []string { return []string{run.GetName()} }).
		WithIndex(&v1.AgentRun{}, "spec.parent", func(run client.Object) []string { return []string{run.(*v1.AgentRun).Spec.Parent} })
	for name, parent := range parents {
		builder.WithObjects(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: v1.AgentRunSpec{Parent: parent}})
	}
	cluster := builder.Build()
	for root, want := range map[string]int{"small": 4, "a": 2, "ring": 2, "none": 0, "wide": len(parents)} {
		if runs, err := Tree(t.Context(), cluster, client.ObjectKey{Namespace: "ns", Name: root}); err != nil || len(runs) != want {
			t.Errorf("%s: got %d runs and %v, want %d", root, len(runs), err, want)
		}
	}
}
