//go:build e2e

package agents_test

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestAListedCommandRunsUnaskedAndItsPushWaits(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		forge := harness.NewForge(t.T, t.ns, harness.OverHTTPS)
		push := t.Shell("git -C app commit --allow-empty -m Greet && git -C app push origin HEAD:agentrun/a")
		spec := t.spec(agents.Steps(push, ms.Say("I wait for the approval."), finishTask))
		spec.Workspace = &v1.Workspace{Repositories: []v1.Repository{{URL: forge.URL, SecretName: "git"}}}
		spec.Approvals = &v1.Approvals{Require: []string{"shell"}, ExceptCommands: []string{"git *"}}
		t.ns.Run("a", spec)
		run := t.ns.Await("a", blocked)
		t.expect(run.Status.BlockedAction.Text, "push agentrun/a to", `"Greet"`)
		t.decide(run, v1.Approve, "")
		t.ns.Succeeds("a")
		t.expect(t.conversation(), "is done")
		t.expect(forge.Ask("log", "-1", "--format=%s", "agentrun/a"), "Greet")
	})
}
