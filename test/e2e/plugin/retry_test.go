//go:build e2e

package plugin

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestARunThatFailedInSetUpIsRetriedOnTheMendedTemplateAndThenContinued(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	settings := harness.Script(`echo "told: $(cat "$AGENTRUN_PROMPT_FILE")" >>notes; cat notes`)
	settings.Workspace = &v1.Workspace{Setup: []string{"false"}}
	template := u.Template("default", settings)
	u.start("run", "--name", "a", "-l", "team=web", "--wait", "Begin.").exits(2)
	u.refused("never began", "retry", "a", "--continue")
	u.refused("no effect on a command agent", "retry", "a", "--model", "other")

	u.Patch(template, func() { template.Spec.Workspace = nil })
	holds(t, u.do("retry", "a", "--name", "b", "--wait"), "told: Begin.")
	equal(t, u.Succeeds("b").Labels["team"], "web")
	holds(t, u.do("retry", "b", "--continue", "--name", "c", "--wait"), "told: Begin.\ntold: Continue")
	holds(t, u.do("retry", "b", "--dry-run=server", "-o", "name"), "/b-retry-")

	u.Run("finished", v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script("agentrun finish Done.")})
	u.Succeeds("finished")
	u.start("send", "finished", "--event", "CI failed.").exits(0, "stays unread until")
}

func TestARetryHasTheOldRunsFilesUnlessItIsGivenOthers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Template("default", harness.Script(`agentrun finish "$(cat /tmp/agentrun-files/*/* | sort | xargs)"`))
	u.dir = t.TempDir()
	u.sh("echo old >old.log; echo new >new.log")
	u.do("run", "Read.", "--name", "a", "--file", "old.log")
	equal(t, u.Succeeds("a").Status.Result, "old")
	retries := []struct {
		name  string
		flags []string
		want  string
	}{
		{"afresh", nil, "old"},
		{"afresh-with-another", []string{"--file", "new.log"}, "new"},
		{"continued", []string{"--continue"}, "old"},
		{"continued-with-another", []string{"--continue", "--file", "new.log"}, "new old"},
	}
	for _, retry := range retries {
		u.do(append([]string{"retry", "a", "--name", retry.name}, retry.flags...)...)
	}
	for _, retry := range retries {
		equal(t, retry.name+": "+u.Succeeds(retry.name).Status.Result, retry.name+": "+retry.want)
	}
	u.refused("missing.log", "retry", "a", "--file", "missing.log")
}

func TestARunGetsTheWorkingCopyAndAnotherModelWithOnlyAPrompt(t *testing.T) {
	t.Parallel()
	u := newUser(t).inCheckout()
	u.refused("names no model", "run", "--model", "other", "Look.")
	other := u.Model(modelserver.Anthropic, modelserver.Sequence(modelserver.Call("shell", `{"command":"cat README draft"}`), modelserver.Say("Done.")))
	unserved := other.Spec.DeepCopy()
	unserved.Name = "not-served"
	u.Template("default", v1.Settings{Model: unserved})
	u.sh("echo Not committed. >draft")
	u.refused("needs a prompt", "run", "--working-copy")
	said := u.start("run", "--working-copy", "--model", other.Spec.Name, "--name", "a", "--wait", "Look.").exits(0).all()
	holds(t, said, "Sending the working copy", "1 changed file")
	holds(t, said, "handed off from a working copy", "Look.", "An app.\nNot committed.")
	lacks(t, said, "handed off from \n")
	equal(t, other.Request(1).Prompt(), "Look.")
}
