// Package toolserver takes an agent's calls to the worker: its tools over MCP, and
// the questions of its hook. Both come through Relay, since standard input and
// output are the one MCP transport that every ACP agent has.
package toolserver

import (
	"context"
	"errors"
	"io"
	"net"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Name is the MCP server's, which agents put before the names of its tools.
const Name = "agentrun"

// Call waits for an answer.
type Call struct {
	Name, Arguments string
	answer          chan *pb.ToolOutput
}

// Answer gives a tool's output. For a hook, an error keeps the tool from running.
func (c Call) Answer(output *pb.ToolOutput) { c.answer <- output }

// Server listens on two sockets.
type Server struct {
	ToolSocket, HookSocket string
	// Calls are of the server's tools. Checks ask whether one of the agent's own may run.
	Calls, Checks chan Call
	// Close stops the server, and hangs up on its callers.
	Close context.CancelFunc
}

// Start serves tools on sockets in dir.
func Start(dir string, definitions []tools.Definition) (*Server, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		ToolSocket: filepath.Join(dir, "mcp.sock"), HookSocket: filepath.Join(dir, "hook.sock"),
		Calls: make(chan Call), Checks: make(chan Call), Close: cancel,
	}
	server := mcp.NewServer(&mcp.Implementation{Name: Name, Version: "1"}, nil)
	for _, tool := range definitions {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema},
			func(callCtx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				callCtx, cancel := context.WithCancel(callCtx)
				defer cancel()
				defer context.AfterFunc(ctx, cancel)()
				return resultOf(ask(callCtx, s.Calls, tool.Name, string(request.Params.Arguments))), nil
			})
	}
	err := errors.Join(
		listen(ctx, s.ToolSocket, func(conn net.Conn) { _ = server.Run(ctx, &mcp.IOTransport{Reader: conn, Writer: conn}) }),
		listen(ctx, s.HookSocket, func(conn net.Conn) { s.serveHook(ctx, conn) }),
	)
	if err != nil {
		cancel()
		return nil, err
	}
	return s, nil
}

func resultOf(output *pb.ToolOutput) *mcp.CallToolResult {
	content := []mcp.Content{&mcp.TextContent{Text: output.GetText()}}
	for _, image := range output.GetImages() {
		content = append(content, &mcp.ImageContent{MIMEType: image.GetMediaType(), Data: image.GetData()})
	}
	return &mcp.CallToolResult{Content: content, IsError: output.GetIsError()}
}

func listen(ctx context.Context, socket string, serve func(net.Conn)) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return nil
}

func ask(ctx context.Context, calls chan<- Call, name, arguments string) *pb.ToolOutput {
	call := Call{Name: name, Arguments: arguments, answer: make(chan *pb.ToolOutput, 1)}
	select {
	case calls <- call:
		select {
		case output := <-call.answer:
			return output
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	return &pb.ToolOutput{Text: "The turn has ended.", IsError: true}
}

// Relay joins a process's standard input and output to a socket, until that closes.
func Relay(socket string, stdin io.Reader, stdout io.Writer) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, stdin)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(stdout, conn)
	return err
}
