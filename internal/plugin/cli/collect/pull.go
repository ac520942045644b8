package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/workspace/changes"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
)

type puller struct {
	*session.Session
	changes.PullOptions
	place string
}

// PullCommand returns the verb pull.
func PullCommand(s *session.Session) *cobra.Command {
	p := &puller{Session: s}
	command := &cobra.Command{
		Use:   "pull RUN",
		Short: "Bring a run's work into this checkout, as a branch",
		Long: `Bring a run's commits into this checkout as the branch agentrun/RUN, with one more for what it left uncommitted.

Your files change only with --switch, or if that branch is checked out. Nothing of yours is overwritten: the pull is refused instead.`,
		Example: `  kubectl agentrun pull flaky-tests

  # After a handoff, go on here with what the run made of your changes
  kubectl agentrun pull flaky-tests --switch`,
		Args:              session.Arguments(1, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE:              func(command *cobra.Command, args []string) error { return p.run(command.Context(), args[0]) },
	}
	flags := command.Flags()
	flags.StringVarP(&p.Branch, "branch", "b", "", "The branch's name. The default is agentrun/RUN")
	flags.BoolVar(&p.Switch, "switch", false, "Check the branch out")
	flags.StringVar(&p.place, "path", "", "Which repository of the workspace to pull, if it has several")
	return command
}

func (p *puller) run(ctx context.Context, name string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if p.Checkout, err = gitcmd.Checkout(ctx, dir); err != nil {
		return fmt.Errorf("pull needs a checkout to put the branch in: %w", err)
	}
	run, err := p.Run(ctx, name)
	if err != nil {
		return err
	}
	files, err := download(ctx, p.Session, run)
	if err != nil {
		return err
	}
	defer files.Close()
	part, err := p.partFor(files.Parts)
	if err != nil {
		return fmt.Errorf("cannot pull %s: %w", run.Name, err)
	}
	p.Branch, p.Message = cmp.Or(strings.TrimSpace(p.Branch), "agentrun/"+run.Name), "Work of the AgentRun "+run.Name
	commit, err := part.Pull(ctx, p.PullOptions)
	if err != nil {
		return err
	}
	output.Note(p.Out, "The branch %s is at %.12s.", p.Branch, commit)
	for _, other := range files.Parts {
		if other == part || !other.Changed() {
			continue
		}
		if other.Super != nil {
			output.Note(p.ErrOut, "The run has also changed the submodule %q: in your checkout of that, pull with --path and that path.", other.Path)
		} else {
			output.Note(p.ErrOut, "The run has also changed files under %q of its workspace: see diff --path.", other.Path)
		}
	}
	return nil
}

// partFor picks the only repository, or else the one that is named like the checkout.
func (p *puller) partFor(parts []*changes.Part) (*changes.Part, error) {
	if len(parts) == 0 {
		return nil, errNoFiles
	}
	chosen, err := choose(parts, p.place)
	if err != nil {
		return nil, err
	}
	for _, fits := range []func(*changes.Part) bool{
		func(part *changes.Part) bool { return !slices.Contains(chosen, part.Super) },
		func(part *changes.Part) bool { return part.IsRepository },
		func(part *changes.Part) bool { return path.Base(part.Path) == filepath.Base(p.Checkout.Dir) },
	} {
		if chosen = slices.DeleteFunc(slices.Clone(chosen), func(part *changes.Part) bool { return !fits(part) }); len(chosen) == 1 {
			return chosen[0], nil
		}
	}
	return nil, fmt.Errorf("it has several repositories, so name one with --path: %s", paths(parts))
}

var errNoFiles = errors.New("it has stored no files yet")
