// Package machine carries out the built-in agent's own tools: a shell, and
// reading, writing and editing files.
package machine

import (
	"context"
	"fmt"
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

// Call runs one of tools.Machine, and returns text for the model. So is its error, unless ctx has ended.
func (m Machine) Call(ctx context.Context, name, arguments string) (string, error) {
	switch name {
	case tools.Shell:
		return decodeAndRun(ctx, arguments, m.runShell)
	case tools.ReadFile:
		return decodeAndRun(ctx, arguments, m.readFile)
	case tools.WriteFile:
		return decodeAndRun(ctx, arguments, m.writeFile)
	case tools.EditFile:
		return decodeAndRun(ctx, arguments, m.editFile)
	}
	return "", fmt.Errorf("there is no tool %q", name)
}

func decodeAndRun[Args any](ctx context.Context, arguments string, run func(context.Context, Args) (string, error)) (string, error) {
	args, err := tools.Decode[Args](arguments)
	if err != nil {
		return "", err
	}
	return run(ctx, args)
}

func (m Machine) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.Dir, path)
}
