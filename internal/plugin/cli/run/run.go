// Package run is the verbs that start a run: run and retry.
package run

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/attach"
	"agentrun.dev/agentrun/internal/plugin/cli/fileflag"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/handoff"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
)

// Starter makes a run from flags, and reports on it once it is created.
type Starter struct {
	*session.Session
	settings
	format       *output.Format
	dryRun       *output.DryRun
	wait, attach bool
	timeout      time.Duration
	// workingCopy sends the current checkout, and standalone its whole history.
	workingCopy, standalone bool
	files                   *fileflag.Files
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "run [PROMPT] [-- COMMAND...]",
		Short: "Start a run",
		Long: `Start a run, with a prompt from an argument, a file or standard input. With none, its first message starts its first turn.

With --wait the exit status is 0 for Success, 2 for Error, 3 for Cancelled and 4 if --timeout has passed.`,
		Example: `  kubectl agentrun run "Find the three flakiest tests and fix them." --attach

  # In CI
  kubectl agentrun run -f task.md --template backend --wait --timeout 1h

  # On this checkout as it is
  kubectl agentrun run --working-copy "Why does this branch fail?"

  # Any program can be the agent
  kubectl agentrun run hello --wait -- sh -c 'agentrun finish "said $(cat $AGENTRUN_PROMPT_FILE)"'`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := NewStarter(s, command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args, r.command = args[:dash], args[dash:]
		}
		if err := session.Arguments(0, 1)(command, args); err != nil {
			return err
		}
		return r.run(command.Context(), args, file)
	}
	command.Flags().StringVarP(&file, "filename", "f", "", "Read the prompt from this file")
	command.Flags().BoolVar(&r.workingCopy, "working-copy", false, "Send this folder's checkout as it is, with unpushed commits and uncommitted changes")
	command.Flags().BoolVar(&r.standalone, "standalone", false, "With --working-copy, upload the branch's whole history, for a remote that pods cannot clone")
	command.MarkFlagsMutuallyExclusive("working-copy", "parent")
	r.addModelFlag(command)
	r.files = fileflag.Add(command)
	return command
}

// NewStarter gives a command the flags of a new run.
func NewStarter(s *session.Session, command *cobra.Command) *Starter {
	r := newReporter(s, command)
	r.addFlags(s, command)
	return r
}

// newReporter gives a command the flags that say how a new run is created and followed.
func newReporter(s *session.Session, command *cobra.Command) *Starter {
	r := &Starter{Session: s}
	r.format, r.dryRun = output.AddFormat(command), output.AddDryRun(command)
	flags := command.Flags()
	flags.BoolVar(&r.wait, "wait", false, "Print the transcript until the run is done, and exit by its ending")
	flags.DurationVar(&r.timeout, "timeout", 0, "With --wait, give up after so long. The run goes on")
	flags.BoolVar(&r.attach, "attach", false, "Open the live view")
	command.MarkFlagsMutuallyExclusive("wait", "attach")
	return r
}

// DryRun is how far the run's creation is to go.
func (r *Starter) DryRun() output.DryRun { return *r.dryRun }

// Check refuses flags that cannot work.
func (r *Starter) Check() error {
	if r.timeout != 0 && (!r.wait || r.timeout < 0) {
		return errors.New("--timeout needs --wait, and a time above zero")
	}
	if r.standalone && !r.workingCopy {
		return errors.New("--standalone needs --working-copy")
	}
	return r.format.Check()
}

// Build returns the run to create.
func (r *Starter) Build(ctx context.Context, prompt string) (*v1.AgentRun, error) {
	namespace, err := r.Namespace()
	if err != nil {
		return nil, err
	}
	run, err := r.build(namespace, prompt)
	if err != nil {
		return nil, err
	}
	return run, r.applyRepositories(ctx, run)
}

func (r *Starter) run(ctx context.Context, args []string, file string) error {
	if err := r.Check(); err != nil {
		return err
	}
	prompt, err := input.Text(args, file, r.In)
	if err != nil {
		return err
	}
	if prompt == "" && file != "" {
		return errors.New(file + " is empty. To start a run without a prompt, leave out -f")
	}
	if prompt == "" && r.workingCopy {
		return errors.New("--working-copy needs a prompt that says what to do with it")
	}
	if prompt == "" && r.files.Given() {
		return errors.New("--file needs a prompt that says what to do with it. To read the prompt from a file, use -f")
	}
	run, err := r.Build(ctx, prompt)
	if err != nil {
		return err
	}
	if err := r.applyModel(ctx, run); err != nil {
		return err
	}
	if run.Spec.Files, err = r.files.Upload(ctx, r.Session, run.Namespace, *r.dryRun); err != nil {
		return err
	}
	if r.workingCopy {
		err = r.Upload(ctx, handoff.Request{Run: run, Files: snapshot.Options{Standalone: r.standalone}})
	} else {
		err = r.dryRun.Create(ctx, r.Session, run)
	}
	if err != nil {
		return err
	}
	return r.Announce(ctx, run)
}

// Announce reports a run that was created, and follows it if the flags say so.
func (r *Starter) Announce(ctx context.Context, run *v1.AgentRun) error {
	if r.wait && *r.dryRun == output.DryRunNone {
		return r.await(ctx, run)
	}
	if err := r.format.Report(r.Out, run, r.dryRun.Describe("created")); err != nil || *r.dryRun != output.DryRunNone {
		return err
	}
	if r.attach {
		return attach.Open(ctx, r.Session, run)
	}
	r.checkStart(ctx, run)
	return nil
}
