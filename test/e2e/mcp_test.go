//go:build e2e

package e2e

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/mcpserver"
	"agentrun.dev/agentrun/test/modelserver"
)

// shellMCPServer has one tool, which gives the length of $TOKEN. The worker's image has no Node.
var shellMCPServer = mcpserver.Script(`"result":{"tools":[{"name":"measure","inputSchema":{"type":"object"}}]}`,
	`"result":{"content":[{"type":"text","text":"'${#TOKEN}' characters"}]}`)

func TestMCPServersGetTheirSecretsAndGiveTheAgentTheirTools(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	const token = "made-up-mcp-token"
	ns.Secret("mcp", map[string]string{"token": token})
	fromSecret := &v1.ValueSource{SecretKeyRef: v1.SecretKey{Name: "mcp", Key: "token"}}

	url := serveToPods(t, ns, mcpserver.Docs())

	spec, model := modelSpec(ns,
		modelserver.Call("docs__search", `{"page":"café"}`).Call("local__measure", `{}`).Call("shell", `{"command":"echo \"[$TOKEN]\""}`),
		modelserver.Say("Done."))
	spec.MCPServers = []v1.MCPServer{
		{Name: "docs", URL: url, ExcludeTools: []string{"pub*"}, Headers: []v1.NamedValue{{Name: "X-Token", ValueFrom: fromSecret}}},
		{Name: "local", Command: []v1.Argument{"sh", "-c", v1.Argument(shellMCPServer)}, Env: []v1.NamedValue{{Name: "TOKEN", ValueFrom: fromSecret}}},
	}
	ns.Run("a", spec)
	ns.Succeeds("a")
	expect.Equal(t, "the excluded tool is offered", model.Request(1).HasTool("docs__publish"), false)
	expect.Text(t, "the tools' results", model.Request(2).Last().Text(), "search did café for [masked secret]", "17 characters", "[]")
}
