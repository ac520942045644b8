//go:build e2e && unix

package mcpclient

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cenkalti/backoff/v5"

	"agentrun.dev/agentrun/internal/secret"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// everything is the reference server of the protocol's makers.
const (
	everything        = "@modelcontextprotocol/server-everything"
	everythingVersion = "2026.8.31"
)

func installEverything(t *testing.T) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(cache, "agentrun", "mcp-everything-"+everythingVersion)
	program := filepath.Join(prefix, "node_modules", ".bin", "mcp-server-everything")
	if _, err := os.Stat(program); err != nil {
		install := exec.CommandContext(t.Context(), "npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", everything+"@"+everythingVersion)
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("this test needs node and npm: %v\n%s", err, output)
		}
	}
	return program
}

// serveEverything returns its URL, and what stops it and starts it again.
func serveEverything(t *testing.T, program string) (url string, restart func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	_ = listener.Close()
	var cmd *exec.Cmd
	stop := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	start := func() {
		cmd = exec.Command(program, "streamableHttp")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + token, fmt.Sprint("PORT=", address.Port)}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		conn, err := backoff.Retry(t.Context(), func() (net.Conn, error) { return net.Dial("tcp", address.String()) }, backoff.WithMaxTries(10))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.Close()
	}
	start()
	t.Cleanup(stop)
	return "http://" + address.String() + "/mcp", func() { stop(); start() }
}

func TestTheReferenceServer(t *testing.T) {
	program := installEverything(t)
	check := func(t *testing.T, server *Server) {
		catalog, err := server.Catalog(t.Context())
		if err != nil || !slices.ContainsFunc(catalog.Tools, func(tool Tool) bool { return tool.Name == "s__echo" }) {
			t.Fatalf("got %v, %v", catalog, err)
		}
		for _, tt := range []struct{ tool, arguments, want string }{
			{"echo", `{"message":"héllo"}`, "héllo"},
			{"get-env", ``, secret.Mask},
			{"get-tiny-image", ``, "[An image: "},
		} {
			if text, err := textOrError(server.call(t.Context(), tt.tool, tt.arguments)); err != nil || !strings.Contains(text, tt.want) {
				t.Errorf("%s gave %q, %v", tt.tool, text, err)
			}
		}
		_, err = textOrError(server.call(t.Context(), "echo", `{"message":1}`))
		wantError(t, err, "message")
	}
	t.Run("over stdio", func(t *testing.T) {
		check(t, newServer(t, &pb.McpServer{Command: []string{program}, Env: []*pb.NamedValue{fromSecret("TOKEN")}}))
	})
	t.Run("over streamable HTTP, and after a restart", func(t *testing.T) {
		url, restart := serveEverything(t, program)
		server := newServer(t, &pb.McpServer{Url: url})
		check(t, server)
		restart()
		// It refuses the old session in its own way, which costs one call.
		server.call(t.Context(), "get-env", "")
		check(t, server)
	})
}
