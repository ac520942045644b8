// Package mcpserver makes the MCP servers of tests.
package mcpserver

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Instructions are what a server says of its tools.
const Instructions = "Search first."

// TokenHeader is the header that Docs repeats.
const TokenHeader = "X-Token"

// Tool answers a call with text. Its arguments are any strings.
type Tool func(ctx context.Context, arguments map[string]string) (string, error)

// New returns a server with the given tools.
func New(tools map[string]Tool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{Instructions: Instructions})
	for name, tool := range tools {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, arguments map[string]string) (*mcp.CallToolResult, any, error) {
			text, err := tool(ctx, arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	return server
}

// Handler serves server over streamable HTTP, under any host name.
func Handler(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true})
}

// Docs has the tools search and publish. Each takes a page, and answers as in
// "search did PAGE", followed by " for TOKEN" if the request has a TokenHeader.
func Docs() http.Handler {
	type arguments struct {
		Page string `json:"page,omitempty"`
	}
	server := New(nil)
	for _, name := range []string{"search", "publish"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, request *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, any, error) {
			text := name + " did " + args.Page
			if token := request.Extra.Header.Get(TokenHeader); token != "" {
				text += " for " + token
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	}
	return Handler(server)
}

// Start serves handler on the loopback address for the length of a test, and returns its URL.
func Start(t testing.TB, handler http.Handler) string {
	web := httptest.NewServer(handler)
	// Close would wait for the handlers that hang.
	t.Cleanup(func() { _ = web.Config.Close() })
	return web.URL
}

// StartLate is Start for a server that answers 503 until up is called.
func StartLate(t testing.TB, handler http.Handler) (url string, up func()) {
	var isUp atomic.Bool
	return Start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if isUp.Load() {
			handler.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})), func() { isUp.Store(true) }
}

// Script returns a server for `sh -c`, which needs no more than sed. It answers tools/list
// and tools/call with the given JSON members, such as `"result":{}`. They stand inside
// the shell's single quotes.
func Script(list, call string) string {
	return `while read -r line; do
	id=$(echo "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
	case $line in
	*'"method":"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
	*'"method":"tools/list"'*) answer='` + list + `' ;;
	*'"method":"tools/call"'*) answer='` + call + `' ;;
	*) answer='` + NoSuchMethod + `' ;;
	esac
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id,"$answer}"
done`
}

// NoSuchMethod is an answer for Script.
const NoSuchMethod = `"error":{"code":-32601,"message":"no such method"}`
