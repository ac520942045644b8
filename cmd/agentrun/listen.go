package main

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/internal/system/memory"
	"agentrun.dev/agentrun/internal/trigger"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

func newListenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "listen", Short: "Be the listener of an AgentTrigger", Hidden: true, Args: cobra.NoArgs}
	name := cmd.Flags().String("trigger", "", "the AgentTrigger's name")
	secretName := cmd.Flags().String("secret-name", "", "the name of its Secret, for messages")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
		defer stop()
		// No other process shares this container, so there is nobody to hide the variables from.
		secrets, _ := secret.Take()
		if err := egress.Trust(os.Getenv(workerenv.CABundle), workerenv.StateDir); err != nil {
			return fmt.Errorf("trusting the CAs in %s: %w", workerenv.CABundle, err)
		}
		url := os.Getenv(workerenv.GatewayURL)
		gateway, err := client.NewHTTPClient(client.Options{URL: url, CA: os.Getenv(workerenv.GatewayCA), TokenFile: workerenv.TokenFile, RunName: *name})
		if err != nil {
			return err
		}
		webhooks, err := net.Listen("tcp", fmt.Sprint(":", workerenv.WebhookPort))
		if err != nil {
			return err
		}
		go memory.ReleaseWhenQuiet(ctx)
		return trigger.Run(ctx, trigger.Options{
			Gateway:   agentrunv1connect.NewListenerServiceClient(gateway, url, connect.WithAcceptCompression("gzip", nil, nil)),
			SecretDir: workerenv.ListenerSecretDir, SecretName: *secretName, Webhooks: webhooks,
			Masker: secret.NewMasker(secrets.Values()...), Log: slog.New(slog.NewTextHandler(os.Stdout, nil)),
		})
	}
	return cmd
}
