// Package local holds the built-in agent's tools that act on its own machine: a
// shell, and reading, writing and editing files.
package local

import (
	"context"
	"path/filepath"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
)

// Machine is where the tools act.
type Machine struct {
	// Dir is where commands start, and what relative paths are relative to.
	Dir string
	// Env is the whole environment of commands.
	Env    []string
	Masker *secret.Masker
}

// Tool is a tool that the agent runs itself.
type Tool struct {
	tools.Definition
	// ReadOnly tools have no side effects.
	ReadOnly bool
	// Run returns text for the model. So is its error, unless ctx has ended.
	Run func(ctx context.Context, arguments string) (string, error)
}

// Tools returns the tools, always in the same order.
func (m Machine) Tools() []Tool {
	return []Tool{m.shellTool(), m.readTool(), m.writeTool(), m.editTool()}
}

func define[Args any](name, description string, run func(context.Context, Args) (string, error)) Tool {
	return Tool{
		Definition: tools.Define[Args](name, description),
		Run: func(ctx context.Context, arguments string) (string, error) {
			args, err := tools.Decode[Args](arguments)
			if err != nil {
				return "", err
			}
			return run(ctx, args)
		},
	}
}

func (m Machine) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.Dir, path)
}
