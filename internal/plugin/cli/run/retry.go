package run

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/fileflag"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// RetryCommand returns the verb retry.
func RetryCommand(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:   "retry RUN [PROMPT]",
		Short: "Start a run again, on its template as that is now",
		Long: `Start a new run with the spec and labels of an old one, on its template as that is now. The old run stays as it is.

The new run starts afresh, with the old prompt unless you give another. With --continue it gets the old run's conversation
and files, and your prompt or "Continue".`,
		Example: `  # The set-up command has been mended in the template
  kubectl agentrun retry flaky-tests --attach

  # Go on with a stronger model
  kubectl agentrun retry flaky-tests --continue --model claude-opus-4-6 "Try the race detector."`,
		Args:              session.Arguments(1, 2),
		ValidArgsFunction: s.CompleteRun,
	}
	r := newReporter(s, command)
	r.addIdentityFlags(s, command)
	r.addModelFlag(command)
	r.files = fileflag.Add(command)
	resume := command.Flags().Bool("continue", false, "Go on from where the old run stopped, with its conversation and files")
	command.RunE = func(command *cobra.Command, args []string) error { return r.retry(command.Context(), args, *resume) }
	return command
}

func (r *Starter) retry(ctx context.Context, args []string, resume bool) error {
	if err := r.Check(); err != nil {
		return err
	}
	var prompt string
	var err error
	if len(args) > 1 {
		if prompt, err = input.Text(args[1:], "", r.In); err != nil || prompt == "" {
			return cmp.Or(err, errors.New("the prompt is empty: leave it out, or say what to do"))
		}
	}
	old, err := r.Run(ctx, args[0])
	if err != nil {
		return err
	}
	if r.files.Given() {
		old.Spec.Files = nil
	}
	var run *v1.AgentRun
	if resume {
		run, err = steer.Resume(old, prompt)
	} else {
		run, err = steer.Retry(old)
	}
	if err != nil {
		return err
	}
	run.Spec.Prompt, run.Spec.TemplateName = cmp.Or(prompt, run.Spec.Prompt), cmp.Or(strings.TrimSpace(r.template), run.Spec.TemplateName)
	if run.Name = strings.TrimSpace(r.name); run.Name != "" {
		run.GenerateName = ""
	}
	if err := r.applyModel(ctx, run); err != nil {
		return err
	}
	if r.files.Given() {
		if run.Spec.Files, err = r.files.Upload(ctx, r.Session, run.Namespace, *r.dryRun); err != nil {
			return err
		}
	}
	if err := r.dryRun.Create(ctx, r.Session, run); err != nil {
		return err
	}
	if !agentrun.Finished(old) {
		output.Note(r.ErrOut, "Warning: %s is %s, and goes on too. To stop it: kubectl agentrun cancel -n %s %[1]s", old.Name, display.Phase(old), old.Namespace)
	}
	return r.Announce(ctx, run)
}
