//go:build unix

package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/mcpserver"
	"agentrun.dev/agentrun/test/sandboxtest"
)

const (
	serveVariable = "SERVE_MCP"
	token         = "made-up-token-of-the-server"
)

// TestMain also stands in as the server that is a command.
func TestMain(m *testing.M) {
	if os.Getenv(serveVariable) != "" {
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

func sdkServer() *mcp.Server {
	return mcpserver.New(map[string]mcpserver.Tool{
		"pid":  func(context.Context, map[string]string) (string, error) { return strconv.Itoa(os.Getpid()), nil },
		"fail": func(context.Context, map[string]string) (string, error) { return "", errors.New("no such row") },
		"tokens": func(context.Context, map[string]string) (string, error) {
			return strings.Repeat(os.Getenv("TOKEN"), 9999), nil
		},
		"hang": func(ctx context.Context, _ map[string]string) (string, error) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
			return "", nil
		},
		"die": func(context.Context, map[string]string) (string, error) {
			fmt.Fprintln(os.Stderr, "out of luck with", os.Getenv("TOKEN"))
			os.Exit(1)
			return "", nil
		},
	})
}

func fromSecret(name string) *pb.NamedValue {
	return &pb.NamedValue{Name: name, Source: &pb.NamedValue_SecretVariable{SecretVariable: "S"}}
}

func newServer(t *testing.T, config *pb.McpServer) *Server {
	config.Name = "s"
	server := New(Options{
		Config: config, OwnSandboxes: map[string]*sandboxapi.Peer{"s": sandboxtest.Start(t, t.TempDir(), token)},
		Secrets: secret.Variables{"S": token + "\n"}, Masker: secret.NewMasker(token),
	})
	t.Cleanup(server.Close)
	return server
}

func commandServer(t *testing.T) *Server {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	serve := &pb.NamedValue{Name: serveVariable, Source: &pb.NamedValue_Value{Value: "1"}}
	return newServer(t, &pb.McpServer{Command: []string{self}, Env: []*pb.NamedValue{serve, fromSecret("TOKEN")}})
}

// webServer demands the token. restart makes it forget its sessions.
func webServer(t *testing.T) (server *Server, restart func()) {
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart = func() {
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return sdkServer() }, nil))
	}
	restart()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.Load().ServeHTTP(w, r)
	}))
	// Close would wait for the handlers that hang.
	t.Cleanup(func() { _ = web.Config.Close() })
	return newServer(t, &pb.McpServer{Url: web.URL, Headers: []*pb.NamedValue{fromSecret("X-Token")}}), restart
}

func textOrError(output *pb.ToolOutput) (string, error) {
	if output.GetIsError() {
		return "", errors.New(output.GetText())
	}
	return output.GetText(), nil
}

func mustCall(t *testing.T, server *Server, name string) string {
	t.Helper()
	text, err := textOrError(server.call(t.Context(), name, ""))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func TestOverEitherTransport(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *Server{
		"stdio": commandServer,
		"http":  func(t *testing.T) *Server { server, _ := webServer(t); return server },
	} {
		t.Run(name+": tools are listed in order, and their errors keep the connection", func(t *testing.T) {
			server := start(t)
			catalog, err := server.Catalog(t.Context())
			if err != nil || len(catalog.Tools) != 5 || catalog.Tools[1].Name != "s__fail" {
				t.Fatalf("got %v, %v", catalog, err)
			}
			connection := server.connection
			_, err = textOrError(catalog.Tools[1].Call(t.Context(), `{}`))
			wantError(t, err, "no such row")
			_, err = textOrError(server.call(t.Context(), "gone", `{}`))
			wantError(t, err, "gone")
			if mustCall(t, server, "pid"); server.connection != connection {
				t.Error("the connection was replaced")
			}
		})
		t.Run(name+": a call that hangs is an error, and the next one works", func(t *testing.T) {
			server := start(t)
			mustCall(t, server, "pid")
			server.options.CallTimeout = 50 * time.Millisecond
			_, err := textOrError(server.call(t.Context(), "hang", ""))
			wantError(t, err, "no answer in 50ms")
			server.options.CallTimeout = time.Minute
			mustCall(t, server, "pid")
		})
	}
}

func TestACommand(t *testing.T) {
	signal := func(t *testing.T, server *Server, signal syscall.Signal) {
		pid, err := strconv.Atoi(mustCall(t, server, "pid"))
		if err != nil || syscall.Kill(pid, signal) != nil {
			t.Fatal("cannot signal the server")
		}
	}
	t.Run("gets its secrets, which are masked before its output is cut", func(t *testing.T) {
		text := mustCall(t, commandServer(t), "tokens")
		if !strings.Contains(text, secret.Mask) || strings.Contains(text, "made") || strings.Contains(text, "server") || len(text) > maxTextBytes {
			t.Errorf("got %d bytes: %.99q", len(text), text)
		}
	})
	t.Run("that dies in a call gives its last words, and is started again", func(t *testing.T) {
		server := commandServer(t)
		_, err := textOrError(server.call(t.Context(), "die", ""))
		wantError(t, err, "out of luck with "+secret.Mask)
		mustCall(t, server, "pid")
	})
	t.Run("that died between calls is started again without an error", func(t *testing.T) {
		server := commandServer(t)
		signal(t, server, syscall.SIGKILL)
		<-server.connection.ended
		mustCall(t, server, "pid")
	})
	t.Run("that has stopped reading cannot block a large call", func(t *testing.T) {
		server := commandServer(t)
		signal(t, server, syscall.SIGSTOP)
		server.options.CallTimeout = 50 * time.Millisecond
		_, err := textOrError(server.call(t.Context(), "pid", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`))
		wantError(t, err, "no answer")
	})
}

func TestACommandNeedsNoToolsAndOutlivesItsOwnErrorCodes(t *testing.T) {
	refusing := mcpserver.Script(mcpserver.NoSuchMethod, `"error":{"code":-32000,"message":"the page is busy"}`)
	server := newServer(t, &pb.McpServer{Command: []string{"sh", "-c", refusing}})
	if _, err := server.Catalog(t.Context()); err != nil {
		t.Fatal(err)
	}
	connection := server.connection
	_, err := textOrError(server.call(t.Context(), "click", ""))
	if wantError(t, err, "the page is busy"); server.connection != connection {
		t.Error("the server was stopped")
	}
}

func TestAWebServerThatRestartedIsCalledAgainWithoutAnError(t *testing.T) {
	server, restart := webServer(t)
	mustCall(t, server, "pid")
	restart()
	mustCall(t, server, "pid")
}

func TestASidecarMayStartToListenAfterTheFirstAttempt(t *testing.T) {
	attempts := 0
	dial := dialPatiently(t.Context(), func(context.Context, string, string) (net.Conn, error) {
		if attempts++; attempts == 1 {
			return nil, syscall.ECONNREFUSED
		}
		conn, _ := net.Pipe()
		return conn, nil
	})
	if _, err := dial(t.Context(), "tcp", "sidecar"); err != nil {
		t.Error(err)
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect took the headers elsewhere") }))
	defer elsewhere.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	guarded, _ := webServer(t)
	tests := []struct {
		want    string
		config  *pb.McpServer
		timeout time.Duration
	}{
		{"not found", &pb.McpServer{Command: []string{"no-such-mcp-server"}}, 0},
		{"bad flag", &pb.McpServer{Command: []string{"sh", "-c", "echo bad flag >&2; exit 2"}}, 0},
		{"no answer", &pb.McpServer{Command: []string{"sleep", "600"}}, 50 * time.Millisecond},
		{"Unauthorized", &pb.McpServer{Url: guarded.options.Config.GetUrl()}, 0},
		{"Redirect", &pb.McpServer{Url: redirecting.URL}, 0},
	}
	for _, tt := range tests {
		t.Run(tt.want, func(t *testing.T) {
			server := newServer(t, tt.config)
			server.options.StartTimeout = cmp.Or(tt.timeout, time.Minute)
			_, err := server.Catalog(t.Context())
			wantError(t, err, tt.want)
		})
	}
}

func TestNamesAreValidAndStayApart(t *testing.T) {
	long := strings.Repeat("x", 100)
	var names []string
	for _, tool := range []string{"a_b", "a.b", "a/b", "é", long + "1", long + "2"} {
		name := FitName("s__"+tool, model.MaxNameBytes)
		if name != model.Name(name) || slices.Contains(names, name) || !strings.HasPrefix(name, "s__") {
			t.Errorf("%q is named %q, after %q", tool, name, names)
		}
		names = append(names, name)
	}
}
