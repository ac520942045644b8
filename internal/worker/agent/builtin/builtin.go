// Package builtin is the agent that comes with the worker: a loop between a model
// and its tools.
//
// Each step follows from the transcript alone, so that another execution can take
// up a turn wherever this one stops.
package builtin

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/history"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/local"
	"agentrun.dev/agentrun/internal/worker/mcpclient"
	"agentrun.dev/agentrun/internal/worker/model"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Options say what the agent works on, and with what.
type Options struct {
	Config *pb.WorkerConfig
	// Dir is the workspace, which must be filled already.
	Dir     string
	Sandbox *sandboxapi.Peer
	// MCPSandboxes are the containers of the MCP servers that have their own, by name.
	MCPSandboxes map[string]*sandboxapi.Peer
	Secrets      secret.Variables
	Masker       *secret.Masker
	// Confines is set on a user's own machine. There the user approves each use of the
	// machine's tools for which it does not hold.
	Confines func(*pb.ToolUse) bool
}

type builtin struct {
	config    *pb.WorkerConfig
	approvals approval.Patterns
	confines  func(*pb.ToolUse) bool
	model     model.Client
	toolbox   *toolbox
	history   history.History
	// truncationNoted says that the transcript tells of a server that cuts requests.
	truncationNoted bool
}

// New returns the agent. It connects to nothing before its first turn.
func New(ctx context.Context, options Options) (agent.Agent, error) {
	config := options.Config
	approvals, err := approval.Parse(config.GetRequireApproval())
	if err != nil {
		return nil, err
	}
	client, err := model.New(model.Options{Config: config.GetModel(), Secrets: options.Secrets})
	if err != nil {
		return nil, err
	}
	repositories, err := remote.Resolve(options.Dir, config.GetWorkspace().GetRepositories())
	if err != nil {
		return nil, err
	}
	options.Masker.Add(options.Secrets.Values()...)
	machine, err := local.Tools(ctx, options.Sandbox)
	if err != nil {
		return nil, err
	}
	box := &toolbox{
		system: systemPrompt(ctx, options, repositories), machine: machine, orchestration: tools.For(config),
		servers: mcpclient.NewSet(config.GetMcpServers(), mcpclient.Options{
			Sandbox: options.Sandbox, OwnSandboxes: options.MCPSandboxes, Secrets: options.Secrets, Masker: options.Masker,
		}),
	}
	return &builtin{config: config, approvals: approvals, confines: options.Confines, model: client, toolbox: box}, nil
}

func (b *builtin) RunTurn(ctx context.Context, worker agent.Turn) (*pb.TurnEnded, error) {
	t := &turn{builtin: b, worker: worker}
	for ctx.Err() == nil {
		if ending, err := t.step(ctx); ending != nil || err != nil {
			return ending, err
		}
	}
	return nil, ctx.Err()
}

func (b *builtin) Close() error {
	b.toolbox.servers.Close()
	return nil
}
