//go:build e2e

package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"agentrun.dev/agentrun/test/agents"
	ms "agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/pluginbin"
)

func TestAHandoffFromAUsersMachineGoesOnInTheAgentsOwnSession(t *testing.T) {
	forAgents(t, agents.All[:2], func(t *trial) {
		tool := map[string]string{"ClaudeCode": "claude", "Codex": "codex"}[t.Preset]
		session, err := os.ReadFile("../../internal/plugin/handoff/conversation/testdata/" + tool + "-idle.jsonl")
		t.must(err)
		// The scripted model would refuse thinking that it signed for another system prompt.
		session = regexp.MustCompile(`\{[^{}]*"type":"thinking"[^{}]*\}`).ReplaceAll(session, []byte(`{"type":"text","text":"Hm."}`))
		id := string(regexp.MustCompile(`"session_?[iI]d":"([^"]+)"`).FindSubmatch(session)[1])
		home := t.TempDir()
		file := filepath.Join(home, map[string]string{
			"claude": ".claude/projects/-home-user-project/", "codex": ".codex/sessions/2027/01/02/rollout-2027-01-02T06-06-48-",
		}[tool]+id+".jsonl")
		t.must(os.MkdirAll(filepath.Dir(file), 0o700))
		t.must(os.WriteFile(file, session, 0o600))

		t.ns.Template("default", t.spec(agents.Steps(ms.Say("Taken over."))).Settings)
		plugin, err := pluginbin.Path()
		t.must(err)
		command := exec.Command(plugin, "handoff", "-n", t.ns.Name, "--name", "a", "--from", tool, "--session", id, "--no-files", "Go on here.")
		command.Dir, command.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + os.Getenv("KUBECONFIG")}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		t.expect(t.ns.Succeeds("a").Status.Result, "Taken over.")
		t.expectOwnSession("a", "Write a greeting.", "You are welcome.", "Go on here.")
	})
}
