// Package mcpclient offers the tools of a Model Context Protocol server to a
// model, and connects again whenever the server has died or hung.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// defaultStartTimeout allows for a command that first downloads its server.
	defaultStartTimeout = time.Minute
	defaultCallTimeout  = 5 * time.Minute

	maxTextBytes = 48 << 10
	// maxNoteBytes bounds what goes into every request: descriptions and instructions.
	maxNoteBytes = 4 << 10
)

// Options say how to reach a server.
type Options struct {
	Config *pb.McpServer
	// Sandbox runs a server that is a command, unless OwnSandboxes has one under the server's name.
	Sandbox      *sandboxapi.Peer
	OwnSandboxes map[string]*sandboxapi.Peer
	Secrets      secret.Variables
	Masker       *secret.Masker
	// A timeout of zero means the default.
	StartTimeout, CallTimeout time.Duration
}

// Server is one server. All text that it returns is masked and bounded, that of
// errors too. It is not safe for concurrent use.
type Server struct {
	options Options
	// connection is nil while there is none.
	connection *connection
}

// New returns a Server, which connects when it is first used.
func New(options Options) *Server {
	options.StartTimeout = cmp.Or(options.StartTimeout, defaultStartTimeout)
	options.CallTimeout = cmp.Or(options.CallTimeout, defaultCallTimeout)
	return &Server{options: options}
}

// Name is the server's name in the run's settings.
func (s *Server) Name() string { return s.options.Config.GetName() }

// Close ends the connection, and a command's processes.
func (s *Server) Close() {
	if s.connection != nil {
		s.connection.close()
		s.connection = nil
	}
}

// Catalog is what a server offers.
type Catalog struct {
	Instructions string
	// Tools are sorted by name.
	Tools []Tool
	// Remarks say which tools cannot be used, and which names in the settings match none.
	Remarks string
}

// Catalog asks the server what it offers.
func (s *Server) Catalog(ctx context.Context) (Catalog, error) {
	var catalog Catalog
	var listed []*mcp.Tool
	err := s.use(ctx, s.options.StartTimeout, func(ctx context.Context, session *mcp.ClientSession) error {
		catalog.Instructions, listed = s.show(session.InitializeResult().Instructions, maxNoteBytes), nil
		for tool, err := range session.Tools(ctx, nil) {
			if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
				// A server need not have tools.
				return nil
			} else if err != nil {
				return err
			}
			listed = append(listed, tool)
		}
		return nil
	})
	if err != nil {
		return Catalog{}, errors.New(s.show(err.Error(), maxNoteBytes))
	}
	usable, remarks := s.toolsOf(listed)
	catalog.Tools, catalog.Remarks = usable, s.show(strings.Join(remarks, "; "), maxNoteBytes)
	return catalog, nil
}

func (s *Server) call(ctx context.Context, name, arguments string) *pb.ToolOutput {
	params := &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(cmp.Or(strings.TrimSpace(arguments), "{}"))}
	var result *mcp.CallToolResult
	err := s.use(ctx, s.options.CallTimeout, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		result, err = session.CallTool(ctx, params)
		return err
	})
	if err != nil {
		return &pb.ToolOutput{Text: fmt.Sprintf("the MCP server %s failed: %s", s.Name(), s.show(err.Error(), maxNoteBytes)), IsError: true}
	}
	output := outputOf(result)
	output.Text = s.show(output.GetText(), maxTextBytes)
	return output
}

// use runs request on a live connection.
func (s *Server) use(ctx context.Context, timeout time.Duration, request func(context.Context, *mcp.ClientSession) error) error {
	err := s.attempt(ctx, timeout, request)
	// A server that has forgotten the session has not acted on the request.
	if errors.Is(err, mcp.ErrSessionMissing) {
		return s.attempt(ctx, timeout, request)
	}
	return err
}

func (s *Server) attempt(ctx context.Context, timeout time.Duration, request func(context.Context, *mcp.ClientSession) error) (err error) {
	if s.connection != nil && s.connection.hasEnded() {
		s.Close()
	}
	if s.connection == nil {
		if s.connection, err = connect(ctx, s.options); err != nil {
			return fmt.Errorf("connecting: %w", err)
		}
	}
	c := s.connection
	err = c.within(ctx, timeout, func(ctx context.Context) error { return request(ctx, c.session) })
	if err == nil || s.isAnswer(err) {
		return err
	}
	s.Close()
	return c.explain(err)
}

// isAnswer reports whether err came from a server that is in good health.
func (s *Server) isAnswer(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	if ok && s.options.Config.GetUrl() == "" {
		// Servers make up codes, and a restart would lose a command's state.
		return true
	}
	// Over HTTP, any other code may be a server's way to say that it has forgotten the session.
	return ok && slices.Contains([]int64{jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInternalError}, answer.Code)
}

// show masks before it cuts, so that no part of a secret is left.
func (s *Server) show(text string, limit int) string {
	return plaintext.Shorten(plaintext.Valid(s.options.Masker.Mask(text)), limit)
}
