// Package acp runs any agent that speaks the Agent Client Protocol.
//
// One goroutine takes all that the agent sends: its messages, its calls of the
// worker's tools, and its model requests. Between turns nobody takes them, so an
// agent at rest can do nothing.
package acp

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	"agentrun.dev/agentrun/internal/worker/draft"
	"agentrun.dev/agentrun/internal/worker/mcpclient"
	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// RelayCommand is the subcommand of this program that must call toolserver.Relay.
const RelayCommand = "relay"

// Options say what to run, and where.
type Options struct {
	Config *pb.WorkerConfig
	// Dir is the workspace, and SharedDir a folder that the worker writes and the sandbox only reads.
	Dir, SharedDir string
	Sandbox        *sandboxapi.Peer
	// MCPSandboxes are the containers of the MCP servers that have their own, by name.
	MCPSandboxes map[string]*sandboxapi.Peer
	Secrets      secret.Variables
	Masker       *secret.Masker
	Blobs        workspace.Blobs
	// Timeouts of zero mean the defaults.
	Timeouts Timeouts
}

// Timeouts bound how long an agent may keep the worker waiting.
type Timeouts struct {
	// Start is for each step up to a session.
	Start time.Duration
	// Silence is for a turn in which neither a tool nor the model is at work.
	Silence time.Duration
	// Yield is for the agent to give up a turn that has ended.
	Yield time.Duration
}

var defaultTimeouts = Timeouts{Start: 2 * time.Minute, Silence: 10 * time.Minute, Yield: 10 * time.Second}

// Agent is an ACP agent.
type Agent struct {
	options   Options
	preset    preset.Preset
	approvals approval.Patterns
	servers   *mcpclient.Set
	toolbox   toolbox
	// proxy is nil if the agent finds its own model.
	proxy *modelproxy.Proxy

	// mu is held during a turn, and while the session is saved.
	mu sync.Mutex
	// running is nil while the agent has no process.
	running *running
	// session is the one whose files are in the home folder, or nil.
	session *pb.SessionCheckpoint
	// unsaved says that it may have changed since it was stored.
	unsaved bool
}

var _ agent.Resident = (*Agent)(nil)

// New returns an Agent, whose process starts with its first turn.
func New(options Options) (*Agent, error) {
	if options.Timeouts == (Timeouts{}) {
		options.Timeouts = defaultTimeouts
	}
	config := options.Config
	a := &Agent{options: options}
	var err error
	if a.preset, err = preset.For(config.GetAcp()); err != nil {
		return nil, err
	}
	if a.approvals, err = approval.Parse(config.GetRequireApproval()); err != nil {
		return nil, err
	}
	options.Masker.Add(options.Secrets.Values()...)
	a.servers = mcpclient.NewSet(config.GetMcpServers(), mcpclient.Options{
		Sandbox: options.Sandbox, OwnSandboxes: options.MCPSandboxes, Secrets: options.Secrets, Masker: options.Masker,
	})
	if config.GetModel() != nil {
		a.proxy, err = modelproxy.Start(config.GetModel(), options.Secrets, options.Masker)
	}
	return a, err
}

// RunTurn prompts the agent, or lets it go on from an approval.
func (a *Agent) RunTurn(ctx context.Context, worker agent.Turn) (*pb.TurnEnded, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := &turn{Agent: a, worker: worker, draft: draft.From(ctx)}
	ending, err := t.run(ctx)
	return t.conclude(ending, err)
}

// Close stops the agent's processes, and the servers that it used.
func (a *Agent) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stop()
	a.servers.Close()
	if a.proxy != nil {
		a.proxy.Close()
	}
	return nil
}

func newID(prefix string) string { return fmt.Sprintf("%s-%.12s", prefix, rand.Text()) }
