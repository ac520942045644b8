package acp

import (
	"context"
	"slices"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	"agentrun.dev/agentrun/internal/worker/mcpclient"
	"agentrun.dev/agentrun/internal/worker/model"
)

// maxNameBytes leaves room for what agents put before a tool's name.
const maxNameBytes = model.MaxNameBytes - len("mcp__"+toolserver.Name+"__")

// toolbox holds the tools that the worker serves: the orchestration tools, and
// those of the run's MCP servers, whose credentials thus never reach the agent.
type toolbox struct {
	definitions []tools.Definition
	// relayed holds the MCP servers' tools, by the names that the agent sees.
	relayed map[string]mcpclient.Tool
	// offer is the one that the other fields were made from.
	offer *mcpclient.Offer
}

// updateTools takes in what the MCP servers offer by now. Not every agent lists its
// tools again when told to, so a change takes a new process.
func (t *turn) updateTools(ctx context.Context) error {
	offer, err := t.servers.Offer(ctx, t.worker)
	if err != nil || offer == t.toolbox.offer {
		return err
	}
	t.stop()
	definitions := tools.For(t.options.Config)
	t.toolbox = toolbox{offer: offer, definitions: definitions, relayed: map[string]mcpclient.Tool{}}
	for _, tool := range offer.Tools {
		t.toolbox.add(tool)
	}
	return nil
}

func (b *toolbox) add(tool mcpclient.Tool) {
	shown := tool.Definition
	shown.Name = mcpclient.FitName(shown.Name, maxNameBytes)
	if !b.has(shown.Name) {
		b.definitions, b.relayed[shown.Name] = append(b.definitions, shown), tool
	}
}

func (b *toolbox) has(name string) bool {
	return slices.ContainsFunc(b.definitions, func(tool tools.Definition) bool { return tool.Name == name })
}

// fullName is the name under which a tool is recorded and approved.
func (b *toolbox) fullName(shown string) string {
	if tool, ok := b.relayed[shown]; ok {
		return tool.Name
	}
	return shown
}
