package acp_test

import (
	"strings"
	"testing"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/mcpserver"
)

func TestAnMCPServerThatComesLateJoinsTheSameSession(t *testing.T) {
	r := newPuppet(t)
	url, up := mcpserver.StartLate(t, mcpserver.Docs())
	r.options.Config.McpServers = []*pb.McpServer{{Name: "docs", Url: url}}
	r.turn(user("hello"))
	contains(t, r.rendered(), "going on without the MCP server docs")

	up()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(r.rendered(), "docs has answered"); r.turn(user("again")) {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the server was never taken in")
		}
	}
	r.turn(user("!call docs__search"))
	contains(t, r.rendered(), "result: search did")
	occurs(t, r.rendered(), "begins a new session", 0)
}
