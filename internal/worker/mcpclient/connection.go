package mcpclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/system/process"
)

const (
	// exitGrace is how long a server gets to end by itself.
	exitGrace       = time.Second
	stderrTailBytes = 2 << 10
)

// connection is one session with a server.
type connection struct {
	session *mcp.ClientSession
	// abort kills the server's processes, or ends the requests to it.
	abort  func()
	ended  chan struct{}
	stderr *process.Buffer
}

func connect(ctx context.Context, options Options) (*connection, error) {
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	c := &connection{abort: abort, ended: make(chan struct{}), stderr: process.NewBuffer(0, stderrTailBytes)}
	var transport mcp.Transport = &commandTransport{life: life, options: options, stderr: c.stderr}
	if options.Config.GetUrl() != "" {
		transport = newHTTPTransport(life, options)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "agentrun", Version: "v1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	err := c.within(ctx, options.StartTimeout, func(ctx context.Context) (err error) {
		c.session, err = client.Connect(ctx, transport, nil)
		return err
	})
	if err != nil {
		c.abort()
		return nil, c.explain(err)
	}
	go func() {
		_ = c.session.Wait()
		close(c.ended)
	}()
	return c, nil
}

// within aborts the connection when time is up: the SDK heeds no context while it
// writes to a server that has stopped reading.
func (c *connection) within(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
	defer cancel()
	defer context.AfterFunc(ctx, c.abort)()
	err := request(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *connection) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *connection) close() {
	defer c.abort()
	defer time.AfterFunc(exitGrace, c.abort).Stop()
	_ = c.session.Close()
}

func (c *connection) explain(err error) error {
	if stderr := strings.TrimSpace(c.stderr.String()); stderr != "" {
		return fmt.Errorf("%w; its standard error ends with: %s", err, stderr)
	}
	return err
}
