package steer_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

func TestARetryKeepsTheSpecAndLabelsButNoCancelOrOwner(t *testing.T) {
	old := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: "a-retry-x7k2p", Labels: map[string]string{"team": "web", "kustomize.toolkit.fluxcd.io/name": "x", v1.TriggerLabel: "t"}},
		Spec:       v1.AgentRunSpec{Prompt: "Fix.", TemplateName: "t", Cancel: v1.CancelTree},
		Status:     v1.AgentRunStatus{Settings: &v1.Settings{Image: "of-the-old-template"}},
	}
	want := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "a-retry-", Labels: map[string]string{"team": "web"}},
		Spec:       v1.AgentRunSpec{Prompt: "Fix.", TemplateName: "t"},
	}
	if got, err := steer.Retry(old); err != nil || !cmp.Equal(want, got) {
		t.Error(err, cmp.Diff(want, got))
	}
}

func TestOnlyARootWhoseAgentBeganCanBeContinued(t *testing.T) {
	for name, tt := range map[string]struct {
		run  v1.AgentRun
		want string
	}{
		"a failed set-up": {v1.AgentRun{Status: v1.AgentRunStatus{Turn: &v1.Turn{Number: 1}}}, "never began"},
		"a child":         {v1.AgentRun{Spec: v1.AgentRunSpec{Parent: "p"}}, "send it a message"},
		"a second turn":   {v1.AgentRun{Status: v1.AgentRunStatus{Turn: &v1.Turn{Number: 2}}}, ""},
	} {
		if _, err := steer.Resume(&tt.run, ""); (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
}
