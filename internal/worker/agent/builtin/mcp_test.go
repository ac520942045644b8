package builtin

import (
	"testing"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/mcpserver"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestMCPToolsAreOfferedAndAServerThatCannotStartIsReported(t *testing.T) {
	url := mcpserver.Start(t, mcpserver.Docs())
	forEachAPI(t, func(t *testing.T, api ms.API) {
		r := newRun(t, api, ms.Steps(ms.Call("docs__search", `{"page":"x"}`), done))
		r.options.Config.McpServers = []*pb.McpServer{
			{Name: "docs", Url: url},
			{Name: "db", Command: []string{"sh", "-c", "echo no database >&2; exit 1"}},
		}
		wantStopped(t, r.turn(prompt("go")), "done")
		r.wantResults("search did x")
		wantContains(t, r.lastRequest().System, mcpserver.Instructions, "db is unavailable", "no database")
		wantContains(t, r.notices(), "db", "no database")
	})
}

func (r *run) notices() (text string) {
	for _, entry := range r.entries {
		text += entry.GetNotice().GetText()
	}
	return text
}

func TestAnMCPServerThatComesLateJoinsTheSameExecution(t *testing.T) {
	url, up := mcpserver.StartLate(t, mcpserver.Docs())
	r := newRun(t, ms.Anthropic, func(*ms.Request) ms.Reply { return done })
	r.options.Config.McpServers = []*pb.McpServer{{Name: "docs", Url: url}}
	r.turn(prompt("go"))
	wantContains(t, r.lastRequest().System, "docs is unavailable")

	up()
	for deadline := time.Now().Add(time.Minute); !r.lastRequest().HasTool("docs__search"); r.turn(user("again")) {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the server's tool was never offered")
		}
	}
	wantContains(t, r.notices(), "docs has answered")
}
