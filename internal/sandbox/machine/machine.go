// Package machine carries out the built-in agent's own tools: a shell, and
// reading, writing and editing files.
package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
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

// Call runs one of tools.Machine. Its error is for the model too, unless ctx has ended.
func (m Machine) Call(ctx context.Context, name, arguments string) (sandboxapi.ToolResult, error) {
	if name == tools.Shell {
		return decodeAndRun(ctx, arguments, giveText(m.runShell))
	}
	result, err := m.callFileTool(ctx, name, arguments)
	// Models make up paths such as /home/user/app, and the system's error does not say where to look.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && filepath.IsAbs(failed.Path) && !strings.HasPrefix(failed.Path+"/", m.Dir+"/") {
		err = fmt.Errorf("%w. That path is outside the workspace, %s, where relative paths start", err, m.Dir)
	}
	return result, err
}

func (m Machine) callFileTool(ctx context.Context, name, arguments string) (sandboxapi.ToolResult, error) {
	switch name {
	case tools.ReadFile:
		return decodeAndRun(ctx, arguments, m.readFile)
	case tools.WriteFile:
		return decodeAndRun(ctx, arguments, giveText(m.writeFile))
	case tools.EditFile:
		return decodeAndRun(ctx, arguments, giveText(m.editFile))
	}
	return sandboxapi.ToolResult{}, fmt.Errorf("there is no tool %q", name)
}

type tool[Args any] = func(context.Context, Args) (sandboxapi.ToolResult, error)

func giveText[Args any](run func(context.Context, Args) (string, error)) tool[Args] {
	return func(ctx context.Context, args Args) (sandboxapi.ToolResult, error) {
		text, err := run(ctx, args)
		return sandboxapi.ToolResult{Text: text}, err
	}
}

func decodeAndRun[Args any](ctx context.Context, arguments string, run tool[Args]) (sandboxapi.ToolResult, error) {
	args, err := tools.Decode[Args](arguments)
	if err != nil {
		return sandboxapi.ToolResult{}, err
	}
	return run(ctx, args)
}

func (m Machine) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.Dir, path)
}
