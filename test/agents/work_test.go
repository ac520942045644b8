//go:build e2e

package agents_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/mcpserver"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestAnAgentEditsAFileAndItsCommandsCannotReadTheKey(t *testing.T) {
	all := slices.Clone(agents.All)
	for _, api := range []ms.API{ms.Anthropic, ms.Responses, ms.Gemini} {
		openCode := agents.All[3]
		openCode.API = api
		all = append(all, openCode)
	}
	forAgents(t, all, func(t *trial) {
		spec := t.spec(agents.Steps(t.Write("/workspace/a.txt", "café"), t.Shell("cat a.txt; env | grep -c made-u[p]; echo end-$?"), ms.Say("Edited.")))
		spec.Prompt, spec.Instructions = "/workspace/a.txt needs writing.", "Prefer small commits."
		t.ns.Run("a", spec)
		run := t.ns.Succeeds("a")

		request := t.lastRequest()
		t.expect(run.Status.Result, "Edited.")
		t.expect(request.Last().Text(), "café", "end-1")
		t.expect(request.System+t.conversation(), "Prefer small commits.", spec.Prompt)
		entries := t.ns.Transcript("a").String()
		t.expect(entries, "call shell: ", "end-1", "checkpoint ", "agent: Edited.")
		if usage := run.Status.Usage; usage.ModelCalls < 3 || *usage.OutputTokens < 30 || *usage.InputTokens == 0 {
			t.Errorf("the usage is %+v", usage)
		}
	})
}

func TestAnAgentSpawnsAChildAndWakesOnItsEnding(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		release := make(chan struct{})
		child := agents.Steps(t.Write("/workspace/b.txt", "from-the-child"), ms.Call("finish_task", `{"summary":"The answer is 42."}`))
		parent := agents.Steps(
			ms.Call("run_agents", `{"agents":[{"name":"b","prompt":"Do the child's part."}]}`),
			ms.Call("wait_for_events", `{"until":"all_children"}`),
			ms.Call("merge_agent_changes", `{"name":"b"}`), t.Shell("cat b.txt"), finishTask)
		t.ns.Run("a", t.spec(func(request *ms.Request) ms.Reply {
			if !strings.Contains(request.Messages[0].Text(), "child's part") {
				return parent(request)
			}
			select {
			case <-release:
			case <-request.Context().Done():
			}
			return child(request)
		}))
		t.ns.Await("a", waiting)
		close(release)
		run := t.ns.Succeeds("a")
		t.expect(t.conversation(), `kind="lifecycle" from="a-b" phase="Success"`, "The answer is 42.", "from-the-child")
		t.expect(run.Status.Result+string(run.Status.LastResume.Cause), "All done.", string(v1.CauseLifecycle))
		t.expectCount(t.ns.Transcript("a").String(), "run_agents", 1)
	})
}

func TestAnAgentMeetsTheWatchdogAndSpendsNoModelCallOnEndingItsTurn(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		t.ns.Run("a", t.spec(agents.Steps(ms.Call("wait_for_events", `{"idle_timeout_seconds":10}`), finishTask)))
		run := t.ns.Succeeds("a")
		t.expect(string(run.Status.LastResume.Cause), string(v1.CauseWatchdog))
		t.expect(t.lastRequest().Last().Text(), `kind="timeout"`)
		t.expect(t.ns.Transcript("a").String(), "the watchdog ended the wait")
		if n := len(t.requests()); n != 2 {
			t.Errorf("the model was asked %d times", n)
		}
	})
}

func TestCancelStopsAnAgentAndItsCommand(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		t.ns.Run("a", t.spec(agents.Steps(t.Shell("tail -f /dev/null"), ms.Reply{Text: "Still here.", Fault: ms.Stall})))
		run := t.ns.Await("a", harness.Phase(v1.PhaseInProgress))
		t.ns.Eventually("the command runs", func() bool { return strings.Contains(t.processes(run), "tail") })
		t.ns.Edit("a", func(spec *v1.AgentRunSpec) { spec.Cancel = v1.CancelTree })
		t.ns.Await("a", harness.Phase(v1.PhaseCancelled))
		t.ns.Eventually("the pod is gone", func() bool { return len(t.ns.Pods("a")) == 0 })
	})
}

func TestARefusedKeyIsNamedAndNotShown(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		const wrong = "a-made-up-key-that-is-wrong"
		spec := t.spec(agents.Steps(finishTask))
		spec.Model.APIKeySecretRef.Name = t.ns.Secret("wrong", map[string]string{"apiKey": wrong}).Name
		t.ns.Run("a", spec)
		run := t.ns.Await("a", harness.Done())
		t.expect(run.Status.Reason+run.Status.Message, "APIKeyRefused", "Incorrect API key")
		t.expectCount(run.Status.Message+t.ns.Logs(run), wrong, 0)
	})
}

func TestAnAgentGetsTheRunsMCPServersAndTheirToolsCanNeedApproval(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		listener, err := net.Listen("tcp", harness.AllInterfaces)
		t.must(err)
		web := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mcpserver.Docs()}}
		web.Start()
		defer web.Close()

		spec := t.spec(agents.Steps(ms.Call("docs__search", `{"page":"one"}`), ms.Call("docs__publish", `{"page":"two"}`), finishTask))
		spec.MCPServers = []v1.MCPServer{{Name: "docs", URL: "http://" + t.ns.Address(listener.Addr())}}
		spec.Approvals = &v1.Approvals{Require: []string{"docs__publish"}}
		t.ns.Run("a", spec)
		run := t.ns.Await("a", blocked)
		t.expect(run.Status.BlockedAction.Text, `docs__publish {"page":"two"}`)
		t.decide(run, v1.Approve, "")
		t.ns.Succeeds("a")
		t.expect(t.conversation(), "search did one", "publish did two")
		t.expectCount(t.ns.Transcript("a").String(), " did ", 2)
	})
}
