// Package cancel is the verb that stops runs.
package cancel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// parallelPatches keeps the round trips from adding up, when every run of a namespace is to stop.
const parallelPatches = 16

type canceller struct {
	*session.Session
	format          *output.Format
	dryRun          *output.DryRun
	selector        string
	all, self, undo bool
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	c := &canceller{Session: s}
	command := &cobra.Command{
		Use:   "cancel (RUN... | -l SELECTOR | --all)",
		Short: "Stop runs and their descendants",
		Long:  "Stop runs and their descendants. Transcripts and files stay, and nothing restarts the runs until the cancel is undone.",
		Example: `  kubectl agentrun cancel flaky-tests

  # Bring it back
  kubectl agentrun cancel flaky-tests --undo
  kubectl agentrun send flaky-tests "Go on."`,
		ValidArgsFunction: s.CompleteNames("AgentRun"),
		RunE:              func(command *cobra.Command, args []string) error { return c.run(command.Context(), args) },
	}
	c.format, c.dryRun = output.AddFormat(command), output.AddDryRun(command)
	flags := command.Flags()
	flags.StringVarP(&c.selector, "selector", "l", "", "Select runs by label, such as team=web")
	flags.BoolVar(&c.all, "all", false, "Select every run of the namespace")
	flags.BoolVar(&c.self, "self", false, "Leave the descendants running")
	flags.BoolVar(&c.undo, "undo", false, "Unset the cancel, so that a message can bring the run back")
	command.MarkFlagsMutuallyExclusive("self", "undo")
	command.MarkFlagsMutuallyExclusive("selector", "all")
	return command
}

func (c *canceller) run(ctx context.Context, args []string) error {
	if err := c.format.Check(); err != nil {
		return err
	}
	runs, err := c.selected(ctx, args)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		output.Note(c.ErrOut, "No runs found.")
	}
	var failures []error
	for batch := range slices.Chunk(runs, parallelPatches) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		done, errs := make([]string, len(batch)), make([]error, len(batch))
		var patches sync.WaitGroup
		for i, run := range batch {
			patches.Go(func() { done[i], errs[i] = c.cancel(ctx, run) })
		}
		patches.Wait()
		for i, run := range batch {
			if errs[i] == nil {
				errs[i] = c.format.Report(c.Out, run, c.dryRun.Describe(done[i]))
			}
		}
		failures = append(failures, errs...)
	}
	return errors.Join(failures...)
}

func (c *canceller) selected(ctx context.Context, args []string) ([]*v1.AgentRun, error) {
	selector, err := labels.Parse(c.selector)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--selector: %w", err)
	case (len(args) > 0) == (c.all || !selector.Empty()):
		return nil, errors.New("name the runs to cancel, or else select them with -l or --all")
	case len(args) > 0:
		return c.Runs(ctx, args)
	}
	cluster, namespace, err := c.Connect()
	if err != nil {
		return nil, err
	}
	return follow.Runs(cluster, &client.ListOptions{Namespace: namespace, LabelSelector: selector}).List(ctx)
}

// cancel returns what to report.
func (c *canceller) cancel(ctx context.Context, run *v1.AgentRun) (string, error) {
	scope, done := v1.CancelTree, "cancelled"
	if c.self {
		scope = v1.CancelSelf
	}
	switch {
	case c.undo:
		scope, done = "", "can be brought back by a message"
	case agentrun.Finished(run):
		done = fmt.Sprintf("had ended with %s, and nothing restarts it now", run.Status.Phase)
	}
	run.Spec.Cancel = scope
	return done, c.dryRun.Write(c.Session, func(cluster client.Client) error { return steer.Cancel(ctx, cluster, run, scope) })
}
