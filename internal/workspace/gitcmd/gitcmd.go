// Package gitcmd runs git's plumbing commands, and puts their complaints into errors.
package gitcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/system/process"
)

const stderrBytes = 1 << 10

// Git says where and how commands run.
type Git struct {
	Dir string
	// Env adds to this process's environment, from which git's own variables
	// are removed: they could point a command at another repository.
	Env []string
}

// Run runs a command to its end. Either stream may be nil.
func (g Git) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := g.command(ctx, args)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return cmd.explain(ctx, cmd.Run())
}

// Process is a running command. Its user must call Wait.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser
	cmd    command
}

// Start starts a command that is to be talked to.
func (g Git) Start(ctx context.Context, args ...string) (*Process, error) {
	cmd := g.command(ctx, args)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, cmd.explain(ctx, err)
	}
	return &Process{Stdin: stdin, Stdout: stdout, cmd: cmd}, nil
}

// Wait hangs up on the command, and waits for it to exit.
func (p *Process) Wait(ctx context.Context) error {
	_ = p.Stdin.Close()
	_ = p.Stdout.Close()
	return p.cmd.explain(ctx, p.cmd.Wait())
}

type command struct {
	*exec.Cmd
	name   string
	stderr *process.Buffer
}

func (g Git) command(ctx context.Context, args []string) command {
	cmd := command{Cmd: exec.CommandContext(ctx, "git", args...), name: args[0], stderr: process.NewBuffer(0, stderrBytes)}
	cmd.Dir, cmd.Stderr = g.Dir, cmd.stderr
	if _, bounded := ctx.Deadline(); bounded {
		// The ssh or HTTP helper of a git that is killed would hold its pipes open.
		cmd.WaitDelay = 10 * time.Second
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	cmd.Env = slices.Concat(inherited, g.Env)
	return cmd
}

func (c command) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return fmt.Errorf("git %s: %w: %s", c.name, err, strings.TrimSpace(c.stderr.String()))
	}
}
