//go:build e2e

package agents_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestAnAgentIsHeldByABudgetIsInterruptedAndGivesAnOutput(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		budget := &v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodMonth, MaxTokens: new(int64(0))}}
		t.ns.Create(budget)
		t.ns.Eventually("the manager knows the budget", func() bool { return t.ns.Get("b", budget) && budget.Status.State == v1.BudgetSpent })
		spec := t.spec(ms.ForAgent(func(request *ms.Request) ms.Reply {
			switch conversation := agents.Conversation(request); {
			case strings.Contains(conversation, "not accepted"):
				return ms.Call("finish_task", `{"summary":"Three.","output":{"count":3}}`)
			case strings.Contains(conversation, "Count instead."):
				return ms.Call("finish_task", `{"summary":"Three.","output":{"count":-3}}`)
			}
			return t.Shell("touch half; sleep 3600")
		}))
		spec.OutputSchema = &runtime.RawExtension{Raw: []byte(`{"type":"object","properties":{"count":{"type":"integer","not":{"const":-3}}}}`)}
		t.ns.Run("a", spec)
		t.ns.Await("a", blocked, harness.Reason(v1.ReasonBudgetSpent))
		if calls := len(t.model.Requests()); calls > 0 {
			t.Fatalf("the model got %d requests under a spent budget", calls)
		}

		t.ns.Patch(budget, func() { budget.Spec.MaxTokens = new(int64(1e9)) })
		t.inPod(t.ns.Await("a", harness.Turn(2)), "until [ -e /workspace/half ]; do sleep 0.2; done")
		t.ns.Message(v1.AgentMessageSpec{Run: "a", Text: "Count instead.", Interrupt: true})
		run := t.ns.Await("a", harness.Phase(v1.PhaseSuccess), harness.Execution(1, v1.ExecutionRunning))
		t.expect(string(run.Status.Output.Raw), `{"count":3}`)
		t.expect(t.conversation(), "rosebud")
		t.expectCount(t.processes(run), "sleep", 0)
	})
}
