package output

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

// DryRun is kubectl's --dry-run.
type DryRun string

// The strategies of a dry run.
const (
	DryRunNone   DryRun = "none"
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// AddDryRun gives a command --dry-run.
func AddDryRun(command *cobra.Command) *DryRun {
	dryRun := new(DryRunNone)
	command.Flags().VarPF(dryRun, "dry-run", "", "none, client (send nothing) or server (have it checked, and store nothing)").NoOptDefVal = string(DryRunClient)
	return dryRun
}

func (d DryRun) String() string { return string(d) }

// Type names the flag's value in the help.
func (DryRun) Type() string { return "string" }

// Set takes the flag's value.
func (d *DryRun) Set(value string) error {
	switch DryRun(value) {
	case DryRunNone, DryRunClient, DryRunServer:
		*d = DryRun(value)
		return nil
	}
	return errors.New("it must be none, client or server")
}

// Describe adds to what was done that it was only tried.
func (d DryRun) Describe(done string) string {
	switch d {
	case DryRunClient:
		return done + " (dry run)"
	case DryRunServer:
		return done + " (server dry run)"
	case DryRunNone:
	}
	return done
}

// Write passes write a client that follows the strategy, unless nothing is to be sent.
func (d DryRun) Write(s *session.Session, write func(client.Client) error) error {
	if d == DryRunClient {
		return nil
	}
	cluster, err := s.Client()
	switch {
	case err != nil:
		return err
	case d == DryRunServer:
		return write(client.NewDryRunClient(cluster))
	}
	return write(cluster)
}

// Create creates an object, as far as the strategy goes.
func (d DryRun) Create(ctx context.Context, s *session.Session, object client.Object) error {
	return d.Write(s, func(cluster client.Client) error { return cluster.Create(ctx, object) })
}
