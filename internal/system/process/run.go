//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killGrace lets a process that is being stopped remove its lock files.
const killGrace = time.Second

// Command is a program to run.
type Command struct {
	// Args holds the program and its arguments.
	Args []string
	Dir  string
	// Env is the whole environment. Nil means this process's.
	Env   []string
	Stdin []byte
	// Input, if set, is the standard input in place of Stdin.
	Input *os.File
	// Stdout and Stderr are not written to once Run has returned.
	Stdout io.Writer
	// Stderr, if nil, shares Stdout's pipe, which keeps the two in order.
	Stderr io.Writer
	// Timeout of zero means none.
	Timeout time.Duration
	// EndGroup kills what the program left in the background, however it ended.
	EndGroup bool
}

// Result says how a program ended.
type Result struct {
	// ExitCode is 128 plus the signal's number after a signal, as in a shell.
	ExitCode int
	// Signal is the one that ended the program, or zero.
	Signal   syscall.Signal
	TimedOut bool
}

// Succeeded reports whether the program exited by itself with 0.
func (r Result) Succeeded() bool { return r == Result{} }

// String completes a sentence such as "the command ...".
func (r Result) String() string {
	switch {
	case r.TimedOut:
		return "reached its time limit and was stopped"
	case r.Signal != 0:
		return fmt.Sprintf("was ended by signal %d (%s)", int(r.Signal), r.Signal)
	default:
		return fmt.Sprintf("exited with code %d", r.ExitCode)
	}
}

// Run runs a program in a process group of its own, until it exits. What it
// started in the background lives on, unless ctx or the time limit ended it:
// then the whole group is killed. The error is ctx's, or says why the program
// could not start.
func Run(ctx context.Context, command Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, command.Env
	// A new session also has no terminal, so a password prompt fails instead of hanging.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	var streams streams
	defer streams.finish()
	if err := streams.attach(cmd, command); err != nil {
		return Result{}, err
	}
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	var limit <-chan time.Time
	if command.Timeout > 0 {
		limit = time.After(command.Timeout)
	}
	select {
	case err := <-exited:
		if command.EndGroup {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
		return resultOf(err)
	case <-limit:
		result, err := resultOf(stop(cmd.Process.Pid, exited))
		result.TimedOut = true
		return result, err
	case <-ctx.Done():
		_ = stop(cmd.Process.Pid, exited)
		return Result{}, ctx.Err()
	}
}

// stop ends a process group, and returns what its leader's Wait did.
func stop(group int, exited <-chan error) error {
	kill := func() { _ = syscall.Kill(-group, syscall.SIGKILL) }
	defer kill()
	defer time.AfterFunc(killGrace, kill).Stop()
	_ = syscall.Kill(-group, syscall.SIGTERM)
	return <-exited
}

func resultOf(waitErr error) (Result, error) {
	exit, ok := errors.AsType[*exec.ExitError](waitErr)
	if !ok {
		return Result{}, waitErr
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Result{ExitCode: 128 + int(status.Signal()), Signal: status.Signal()}, nil
	}
	return Result{ExitCode: exit.ExitCode()}, nil
}
