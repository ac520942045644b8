package builtin

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/local"
	"agentrun.dev/agentrun/internal/worker/mcpclient"
	"agentrun.dev/agentrun/internal/worker/model"
)

// toolbox holds the tools, and the preamble that tells the model of them. Both change
// only when an MCP server comes late, since any change empties the prompt cache.
type toolbox struct {
	system        string
	machine       []local.Tool
	servers       *mcpclient.Set
	orchestration []tools.Definition

	// offer is the one that the other fields were made from.
	offer    *mcpclient.Offer
	preamble *model.Preamble
	// own holds all but the orchestration tools, which the worker runs.
	own map[string]local.Tool
}

// update takes in what the MCP servers offer by now. Its only error is ctx's.
func (b *toolbox) update(ctx context.Context, turn mcpclient.Turn) error {
	offer, err := b.servers.Offer(ctx, turn)
	if err != nil || offer == b.offer {
		return err
	}
	b.offer, b.preamble, b.own = offer, &model.Preamble{System: b.system + offer.Notes}, map[string]local.Tool{}
	for _, tool := range b.machine {
		b.add(tool)
	}
	b.preamble.Tools = append(b.preamble.Tools, b.orchestration...)
	for _, tool := range offer.Tools {
		b.add(local.Tool{Definition: tool.Definition, Run: tool.Call})
	}
	return nil
}

func (b *toolbox) add(tool local.Tool) {
	if !b.has(tool.Name) {
		b.own[tool.Name] = tool
		b.preamble.Tools = append(b.preamble.Tools, tool.Definition)
	}
}

func (b *toolbox) has(name string) bool {
	_, own := b.own[name]
	return own || tools.IsOrchestration(name)
}

func (b *toolbox) names() []string {
	var names []string
	for _, tool := range b.preamble.Tools {
		names = append(names, tool.Name)
	}
	return names
}
