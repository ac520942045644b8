//go:build unix

package mcpclient

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/system/process"
)

// commandTransport starts a server, whose process group ends with life.
type commandTransport struct {
	life    context.Context
	options Options
	stderr  *process.Buffer
}

func (t *commandTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	command := t.options.Config.GetCommand()
	if len(command) == 0 {
		return nil, errors.New("it has neither a URL nor a command")
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = t.options.Dir, slices.Clone(t.options.Env)
	for _, variable := range t.options.Config.GetEnv() {
		cmd.Env = append(cmd.Env, variable.GetName()+"="+t.options.valueOf(variable))
	}
	cmd.Stderr = t.options.Masker.Writer(t.stderr)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The server's own children may hold its standard error open.
	cmd.WaitDelay = exitGrace
	conn, err := (&mcp.CommandTransport{Command: cmd, TerminateDuration: exitGrace}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.life, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	return conn, nil
}
