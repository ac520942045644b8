// Package local offers the built-in agent the tools that act in its sandbox: a
// shell, and reading, writing and editing files.
package local

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxResultBytes is above what any of the tools gives, unless the agent has replaced it.
const maxResultBytes = 64 << 10

// Tool is a tool that the agent runs itself.
type Tool struct {
	tools.Definition
	// ReadOnly tools have no side effects.
	ReadOnly bool
	// Run returns text for the model. So is its error, unless ctx has ended.
	Run func(ctx context.Context, arguments string) (string, error)
}

// Tools returns the sandbox's tools, always in the same order.
func Tools(ctx context.Context, sandbox *sandboxapi.Peer) ([]Tool, error) {
	description, err := sandboxapi.Describe.Call(ctx, sandbox, sandboxapi.None{})
	if err != nil {
		return nil, err
	}
	var all []Tool
	for _, definition := range tools.Machine(description.HasBash) {
		all = append(all, Tool{
			Definition: definition,
			ReadOnly:   definition.Name == tools.ReadFile,
			Run: func(ctx context.Context, arguments string) (string, error) {
				result, err := sandboxapi.CallTool.Call(ctx, sandbox, sandboxapi.ToolCall{Name: definition.Name, Arguments: arguments})
				return plaintext.Shorten(result.Text, maxResultBytes), err
			},
		})
	}
	return all, nil
}
