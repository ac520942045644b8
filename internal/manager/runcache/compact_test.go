package runcache_test

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

func TestCompactingSharesWhatIsEqualAndChangesNoRun(t *testing.T) {
	compact := func(settings v1.Settings) *v1.AgentRun {
		run := &v1.AgentRun{Spec: v1.AgentRunSpec{Settings: settings}, Status: v1.AgentRunStatus{
			Phase: v1.PhasePending, Settings: settings.DeepCopy(), Conditions: []metav1.Condition{{Type: v1.ConditionDone, Reason: "Pending"}},
		}}
		before := run.DeepCopy()
		if runcache.Compact(run); !reflect.DeepEqual(run, before) {
			t.Errorf("%+v became %+v", before, run)
		}
		return run
	}
	first, second := compact(v1.Settings{Model: &v1.Model{Name: "a"}}), compact(v1.Settings{Model: &v1.Model{Name: "a"}})
	if first.Status.Settings != second.Status.Settings || first.Spec.Model != second.Spec.Model {
		t.Error("two runs keep a copy each of the same settings")
	}
	if &first.Status.Conditions[0] != &second.Status.Conditions[0] {
		t.Error("two runs keep a copy each of the same conditions")
	}
	compact(v1.Settings{Model: &v1.Model{Name: "b"}})
	// An empty list clears the inherited one, and encodes as an absent one does.
	compact(v1.Settings{})
	compact(v1.Settings{EnvFrom: []corev1.EnvFromSource{}})
}
