package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/sandbox"
	"agentrun.dev/agentrun/internal/sandbox/account"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/internal/system/executable"
)

func newSandboxCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "sandbox SOCKET DIR",
		Short:  "Run programs in DIR for the worker; the operator starts this in the agent's container",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(cmd *cobra.Command, args []string) error { return runSandbox(cmd.Context(), args[0], args[1]) },
	}
}

func runSandbox(ctx context.Context, socket, dir string) error {
	// A signal ends only the wait for the worker. Later the worker needs this process for a last checkpoint.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	// These are copies of what the agent has anyway, so it does not matter if they cannot be hidden.
	secrets, _ := secret.Take()
	home := cmp.Or(os.Getenv("HOME"), workerenv.Home)
	if err := account.Register(home); err != nil {
		fmt.Printf("WARNING: ssh may refuse to run for this user: %v\n", err)
	}
	if err := executable.AddToPath(); err != nil {
		return fmt.Errorf("putting agentrun on the PATH: %w", err)
	}
	if err := egress.Trust(os.Getenv(workerenv.CABundle), workerenv.StateDir); err != nil {
		return fmt.Errorf("trusting the CAs in %s: %w", workerenv.CABundle, err)
	}
	conn, err := sandbox.Dial(ctx, socket)
	if errors.Is(err, sandbox.ErrWorkerGone) || errors.Is(err, context.Canceled) {
		// The worker's exit code alone says how the execution ended.
		fmt.Println(err)
		return nil
	} else if err != nil {
		return fmt.Errorf("connecting to the worker: %w", err)
	}
	sandbox.Serve(conn, sandbox.Options{
		Dir: dir, StateDir: workerenv.StateDir, Home: home, Env: os.Environ(), Masker: secret.NewMasker(secrets.Values()...), Log: os.Stdout,
	})
	return nil
}
