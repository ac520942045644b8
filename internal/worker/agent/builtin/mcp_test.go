package builtin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestMCPToolsAreOfferedAndAServerThatCannotStartIsReported(t *testing.T) {
	type query struct {
		Word string `json:"word"`
	}
	docs := mcp.NewServer(&mcp.Implementation{Name: "docs"}, &mcp.ServerOptions{Instructions: "Search first."})
	mcp.AddTool(docs, &mcp.Tool{Name: "search"}, func(_ context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, query, error) {
		return nil, query{Word: "found " + q.Word}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return docs }, nil))
	t.Cleanup(web.Close)

	forEachAPI(t, func(t *testing.T, api ms.API) {
		r := newRun(t, api, ms.Steps(ms.Call("docs__search", `{"word":"x"}`), done))
		r.options.Config.McpServers = []*pb.McpServer{
			{Name: "docs", Url: web.URL},
			{Name: "db", Command: []string{"sh", "-c", "echo no database >&2; exit 1"}},
		}
		wantStopped(t, r.turn(prompt("go")), "done")
		r.wantResults("found x")
		wantContains(t, r.lastRequest().System, "Search first.", "db is unavailable", "no database")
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
	docs := mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)
	mcp.AddTool(docs, &mcp.Tool{Name: "search"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return docs }, nil)
	var up atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if up.Load() {
			handler.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(web.Close)
	r := newRun(t, ms.Anthropic, func(*ms.Request) ms.Reply { return done })
	r.options.Config.McpServers = []*pb.McpServer{{Name: "docs", Url: web.URL}}
	r.turn(prompt("go"))
	wantContains(t, r.lastRequest().System, "docs is unavailable")

	up.Store(true)
	for deadline := time.Now().Add(time.Minute); !r.lastRequest().HasTool("docs__search"); r.turn(user("again")) {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the server's tool was never offered")
		}
	}
	wantContains(t, r.notices(), "docs has answered")
}
