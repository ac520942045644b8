//go:build e2e

package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
	ms "agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/pluginbin"
)

func TestClaudeCodeOnALaptopHandsItsWorkingCopyToTheCluster(t *testing.T) {
	forAgents(t, agents.All[:1], func(t *trial) {
		t.ns.Template("default", harness.Script(`tr a-z A-Z <draft.txt >shout.txt; agentrun finish "Shouted."`))
		started := regexp.MustCompile(`Started the run (\S+)\.`)
		t.model = t.ns.Model(t.API, ms.ForAgent(func(request *ms.Request) ms.Reply {
			said := agents.Conversation(request)
			name := started.FindStringSubmatch(said)
			switch {
			case !strings.Contains(said, "call mcp__agentrun__start_run"):
				return ms.Call("start_run", `{"prompt":"Shout the draft.","working_copy":true}`)
			case name == nil || strings.Contains(said, "call mcp__agentrun__get_diff"):
				return ms.Say("That is all.")
			case !strings.Contains(said, " is Success") && !strings.Contains(said, " is Error"):
				return ms.Call("wait_for_run", ms.JSON(ms.Args{"run": name[1]}))
			}
			return ms.Call("get_diff", ms.JSON(ms.Args{"run": name[1]}))
		}))

		plugin, err := pluginbin.Path()
		t.must(err)
		programs, err := filepath.Glob(harness.Hack(t, "agents.sh") + "/agents/node_modules/@anthropic-ai/claude-agent-sdk-*/claude")
		if err != nil || len(programs) == 0 {
			t.Fatalf("Claude Code is not installed: %v", err)
		}
		servers := ms.JSON(ms.Args{"mcpServers": ms.Args{"agentrun": ms.Args{"command": plugin, "args": []string{"mcp", "-n", t.ns.Name}}}})
		home := t.TempDir()
		laptop := exec.Command("sh", "-ec", `git init -q app; cd app; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Begin
			echo uncommitted >draft.txt; exec "$@"`, "sh",
			programs[0], "--model", t.model.Spec.Name, "--mcp-config", servers, "--allowedTools", "mcp__agentrun", "--print", "Have the cluster shout my draft.")
		laptop.Dir, laptop.Env = home, []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + os.Getenv("KUBECONFIG"), "ANTHROPIC_API_KEY=" + ms.Key,
			"ANTHROPIC_BASE_URL=" + t.model.Spec.BaseURL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false",
		}
		if output, err := laptop.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		t.expect(t.conversation(), "Shouted.", "shout.txt", "+UNCOMMITTED")
	})
}
