package send

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// courier creates a message, and reports what became of it.
type courier struct {
	*session.Session
	format *output.Format
	dryRun *output.DryRun
	wait   *bool
}

func newCourier(s *session.Session, command *cobra.Command) courier {
	return courier{s, output.AddFormat(command), output.AddDryRun(command),
		command.Flags().Bool("wait", false, "If the message is queued, wait until it is delivered or rejected")}
}

func (c courier) deliver(ctx context.Context, message *v1.AgentMessage) error {
	if err := c.format.Check(); err != nil {
		return err
	}
	if err := c.dryRun.Write(c.Session, func(cluster client.Client) error { return steer.Send(ctx, cluster, message) }); err != nil {
		if errors.Is(err, steer.ErrNoAnswer) {
			output.Note(c.ErrOut, "To see whether it arrived: kubectl get agentmessage -n %s %s", message.Namespace, message.Name)
		}
		return err
	}
	if *c.dryRun != output.DryRunNone {
		return c.format.Report(c.Out, message, c.dryRun.Describe("created"))
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	if *c.wait {
		message, err = follow.Messages(cluster).One(ctx, message, func(message *v1.AgentMessage) bool { return message.Status.Phase.Settled() })
	} else {
		message, err = steer.Outcome(ctx, cluster, message)
	}
	switch {
	case err != nil:
		output.Note(c.ErrOut, "The message %s was created, but what became of it is not known.", message.Name)
		return err
	case message.Status.Phase != v1.MessageRejected:
		return c.format.Report(c.Out, message, steer.Describe(message))
	}
	if err := c.format.Report(c.Out, message, steer.Describe(message)); err != nil {
		return err
	}
	return session.ExitError{Status: 1}
}
