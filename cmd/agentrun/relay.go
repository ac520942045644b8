package main

import (
	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/worker/agent/acp"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
)

func newRelayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    acp.RelayCommand + " SOCKET",
		Short:  "Connect an ACP agent to its worker",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return toolserver.Relay(args[0], command.InOrStdin(), command.OutOrStdout())
		},
	}
}
