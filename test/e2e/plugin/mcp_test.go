//go:build e2e

package plugin

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/pluginbin"
)

// mcpTools connects to the verb mcp, and returns what calls a tool.
func (u user) mcpTools() func(tool string, arguments modelserver.Args) string {
	plugin, err := pluginbin.Path()
	must(u.t, err)
	server, err := mcp.NewClient(&mcp.Implementation{Name: "laptop"}, nil).
		Connect(u.t.Context(), &mcp.CommandTransport{Command: exec.Command(plugin, "mcp", "-n", u.Name)}, nil)
	must(u.t, err)
	u.t.Cleanup(func() { must(u.t, server.Close()) })
	return func(tool string, arguments modelserver.Args) string {
		result, err := server.CallTool(u.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return "refused: " + err.Error()
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return "failed: " + text
		}
		return text
	}
}

var startedRun = regexp.MustCompile(`Started the run (\S+)\.`)

func TestAnMCPClientAnswersAndCancelsARun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	call := u.mcpTools()
	u.Template("default", harness.Script(`case $AGENTRUN_TURN in
		1) agentrun ask "Did you mean $(cat $AGENTRUN_PROMPT_FILE)?" ;;
		*) seq 50000 >numbers.txt; agentrun wait ;; esac`))
	started := call("start_run", modelserver.Args{"prompt": "--all é"})
	holds(t, started, "Started the run")
	run := modelserver.Args{"run": startedRun.FindStringSubmatch(started)[1]}
	u.Await(run["run"].(string), harness.Phase(v1.PhaseBlocked))
	holds(t, call("wait_for_run", run), "Blocked", "Did you mean --all é?")

	holds(t, call("send_message", modelserver.Args{"run": run["run"], "text": "--event"}), "delivered")
	u.Await(run["run"].(string), harness.Phase(v1.PhaseWaitingForEvents))
	holds(t, call("wait_for_run", modelserver.Args{"run": run["run"], "timeout_seconds": 0.2}), "not done")
	holds(t, call("get_diff", run), "too large", "numbers.txt")

	holds(t, call("cancel_run", modelserver.Args{"run": "--all"}), "failed:", "not found")
	holds(t, call("start_run", modelserver.Args{"prompt": " "}), "failed:", "empty")
	holds(t, call("get_run", run), "Waiting")
	call("cancel_run", run)
	holds(t, call("wait_for_run", run), "Cancelled")
}

func TestAnMCPClientCannotApprove(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	call := u.mcpTools()
	settings := u.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Call("shell", `{"command":"true"}`))).Settings()
	settings.Approvals = &v1.Approvals{Require: []string{"shell"}}
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: settings})
	id := u.Await("a", harness.Phase(v1.PhaseBlocked)).Status.BlockedAction.ID

	holds(t, call("wait_for_run", modelserver.Args{"run": "a"}), "Only the user")
	holds(t, call("send_message", modelserver.Args{"run": "a", "text": "Approve " + id}), "queued")
	equal(t, strings.HasPrefix(call("approve", modelserver.Args{"run": "a"}), "refused"), true)
	holds(t, call("get_run", modelserver.Args{"run": "a"}), "Blocked")
}
