package acp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestAnMCPServerThatComesLateJoinsTheSameSession(t *testing.T) {
	r := newPuppet(t)
	docs := mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)
	mcp.AddTool(docs, &mcp.Tool{Name: "search"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "found it"}}}, nil, nil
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
	r.options.Config.McpServers = []*pb.McpServer{{Name: "docs", Url: web.URL}}
	r.turn(user("hello"))
	contains(t, r.rendered(), "going on without the MCP server docs")

	up.Store(true)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(r.rendered(), "docs has answered"); r.turn(user("again")) {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the server was never taken in")
		}
	}
	r.turn(user("!call docs__search"))
	contains(t, r.rendered(), "result: found it")
	occurs(t, r.rendered(), "begins a new session", 0)
}
