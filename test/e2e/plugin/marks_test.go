//go:build e2e

package plugin

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/story"
)

func TestAWorkingParentIsMarkedWhileItsChildAsks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("p", v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script("sleep 3600")})
	u.Run("stuck", v1.AgentRunSpec{TemplateName: "missing"})
	u.Await("p", harness.Phase(v1.PhaseInProgress))
	rows := u.start("get", "-w").prints("[needs you] ")
	u.Run("p-asks", v1.AgentRunSpec{Parent: "p", Prompt: "Begin.", Settings: harness.Script(`[ $AGENTRUN_TURN != 1 ] || agentrun ask "Which one?"`)})
	u.Await("p-asks", harness.Blocked())
	u.Await("p", harness.That("aware of its child", func(run *v1.AgentRun) bool { return len(run.Status.Children) > 0 }))

	const mark = "[needs you in p-asks]"
	rows.prints(mark)
	holds(t, u.do("get", "p"), "InProgress", mark)
	u.terminal(80, 24, "get").shows("\np ", "In progress", "[needs you", "\np-asks", "[needs you]", "\nstuck", "[needs you]", "exit 0")
	u.terminal(80, 24, "tree").shows("\np ", "In progress", mark, "└─p-asks", "[needs you] asks", "\nstuck", "[needs you]", "exit 0")

	u.do("send", "p-asks", "The first.")
	u.Succeeds("p-asks")
	lacks(t, u.do("get", "p"), "needs you")
}

func TestAPullRequestIsShownWithItsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	story.New(t, u.Namespace, v1.ForgeGitHub, forgeserver.GitHub(t, u.Host)).OpenByHand("fix")
	for _, verb := range []string{"get", "tree"} {
		u.terminal(80, 24, verb).shows("fix ", "Waiting", "[PR #1 opened] until", "exit 0")
	}
}

func TestApproveShowsAScriptByItsLinesAndAnEditAsADiff(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, call := range []struct{ run, tool, arguments, want string }{
		{"script", "shell", `{"command":"cd build\nrm -r cache\u001b[2K"}`, "shell\n  command:\n    cd build\n    rm -r cache\\x1b[2K\n"},
		{"edit", "edit_file", `{"path":"port.go","old_text":"func port() int {\n  return 8080\n}","new_text":"func port() int {\n  return freePort()\n}"}`,
			"edit_file\n  path: port.go\n  change:\n     func port() int {\n    -  return 8080\n    +  return freePort()\n     }\n"},
	} {
		settings := u.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Call(call.tool, call.arguments))).Settings()
		settings.Approvals = &v1.Approvals{Require: []string{call.tool}}
		u.Run(call.run, v1.AgentRunSpec{Prompt: "Begin.", Settings: settings})
		u.Await(call.run, harness.Blocked())
		terminal := u.terminal(80, 24, "approve", call.run)
		terminal.shows(call.want + "Approve? [y/N]")
		terminal.enter("")
		terminal.shows("not approved", "exit 1")
	}
}
