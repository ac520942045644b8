package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp"
	"agentrun.dev/agentrun/internal/worker/agent/builtin"
	"agentrun.dev/agentrun/internal/worker/agent/command"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/containers"
	"agentrun.dev/agentrun/internal/worker/podlog"
)

// terminationGrace is well inside the 30 s that a pod has by default.
const terminationGrace = 20 * time.Second

type workerFlags struct {
	taskID          string
	idleOnComplete  time.Duration
	skipInitialTurn bool
	warm            bool
	prompt          string
}

func newWorkerCommand(run func(context.Context, workerFlags) error) *cobra.Command {
	var flags workerFlags
	cmd := &cobra.Command{
		Use:   "worker --task-id=UID --idle-on-complete=DURATION [--skip-initial-turn]",
		Short: "Carry out one execution of a run; the operator starts this in each pod",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			return run(cmd.Context(), flags)
		},
	}
	cmd.Flags().StringVar(&flags.taskID, "task-id", "", "the run's UID")
	cmd.Flags().DurationVar(&flags.idleOnComplete, "idle-on-complete", 0, "how long to stay for more input once the run is done or blocked")
	cmd.Flags().BoolVar(&flags.skipInitialTurn, "skip-initial-turn", false, "set up, and take no turn until one is due")
	cmd.Flags().BoolVar(&flags.warm, "warm", false, "prepare for the template whose UID is --task-id, and wait for a run to take this pod")
	cmd.Flags().StringVar(&flags.prompt, "prompt", "", "a prompt to run as the first turn")
	return cmd
}

func (f workerFlags) check(cmd *cobra.Command) error {
	switch {
	case f.skipInitialTurn && (f.taskID == "" || !cmd.Flags().Changed("idle-on-complete")):
		return errors.New("--skip-initial-turn requires --task-id and --idle-on-complete")
	case f.warm && !f.skipInitialTurn:
		return errors.New("--warm requires --skip-initial-turn")
	case f.taskID == "":
		return errors.New("--task-id is required")
	case f.idleOnComplete < 0:
		return errors.New("--idle-on-complete must not be negative")
	case f.skipInitialTurn && strings.TrimSpace(f.prompt) != "":
		cmd.PrintErrln("WARNING: --skip-initial-turn is IGNORED, since --prompt was given: running the prompt")
	}
	return nil
}

func runWorker(ctx context.Context, flags workerFlags) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	worker.ExplainPanics()
	// The other containers may run as other users. Only the mounts decide who sees a file.
	syscall.Umask(0)
	pod, err := listen()
	if err != nil {
		return err
	}
	defer pod.close()

	secrets, hideErr := secret.Take()
	masker := secret.NewMasker(secrets.Values()...)
	agentLog := containers.NewLog(pod.agent)
	defer agentLog.Close()
	log := podlog.New(io.MultiWriter(agentLog, os.Stdout), masker)
	defer func() {
		if err != nil {
			podlog.New(agentLog, masker).Printf("the worker failed: %v", err)
		}
	}()
	if hideErr != nil {
		log.Printf("WARNING: do not set shareProcessNamespace on this node, or the agent may read this run's secrets: %v", hideErr)
	}
	go func() { log.Printf("WARNING: not answering the liveness probe: %v", worker.ServeHealth()) }()
	if err := egress.Trust(os.Getenv(workerenv.CABundle), workerenv.StateDir); err != nil {
		return fmt.Errorf("trusting the CAs in %s: %w", workerenv.CABundle, err)
	}
	gateway, err := client.New(client.Options{
		URL:       os.Getenv(workerenv.GatewayURL),
		CA:        os.Getenv(workerenv.GatewayCA),
		TokenFile: workerenv.TokenFile,
		RunName:   os.Getenv(workerenv.RunName),
		RunUID:    flags.taskID,
		Log:       log,
	})
	if err != nil {
		return fmt.Errorf("checking %s and %s: %w", workerenv.GatewayURL, workerenv.GatewayCA, err)
	}
	return worker.Run(ctx, worker.Options{
		Gateway:         gateway,
		Connect:         pod.connect,
		Dir:             workerenv.Workspace,
		StateDir:        workerenv.StateDir,
		IdleOnComplete:  flags.idleOnComplete,
		SkipInitialTurn: flags.skipInitialTurn,
		Warm:            flags.warm,
		Prompt:          flags.prompt,
		Grace:           terminationGrace,
		Masker:          masker,
		Log:             log,
		NewAgent: func(ctx context.Context, site worker.Site) (agent.Agent, error) {
			return newAgent(ctx, site, secrets, masker, log)
		},
	})
}

func newAgent(ctx context.Context, site worker.Site, secrets secret.Variables, masker *secret.Masker, log *podlog.Log) (agent.Agent, error) {
	sandboxes := site.Sandboxes
	switch {
	case site.Config.GetAcp() != nil:
		return acp.New(acp.Options{
			Config: site.Config, Dir: workerenv.Workspace, SharedDir: workerenv.SharedDir,
			Sandbox: sandboxes.Agent, MCPSandboxes: sandboxes.MCP, Secrets: secrets, Masker: masker, Blobs: site.Blobs,
		})
	case len(site.Config.GetCommand()) > 0:
		return command.New(command.Options{Config: site.Config, Sandbox: sandboxes.Agent, SharedDir: workerenv.SharedDir, Output: log.Output}), nil
	}
	return builtin.New(ctx, builtin.Options{
		Config: site.Config, Dir: workerenv.Workspace, Sandbox: sandboxes.Agent, MCPSandboxes: sandboxes.MCP, Secrets: secrets, Masker: masker,
	})
}
