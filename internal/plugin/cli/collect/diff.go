package collect

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/workspace/changes"
)

type differ struct {
	*session.Session
	place          string
	stat, nameOnly bool
}

// DiffCommand returns the verb diff.
func DiffCommand(s *session.Session) *cobra.Command {
	d := &differ{Session: s}
	command := &cobra.Command{
		Use:   "diff RUN",
		Short: "Show what a run has changed",
		Long:  "Show how a run's files differ from those that it was given, whether or not it has committed them.",
		Example: `  kubectl agentrun diff flaky-tests --stat

  # Take the changes without their commits
  kubectl agentrun diff flaky-tests | git apply`,
		Args:              session.Arguments(1, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE:              func(command *cobra.Command, args []string) error { return d.run(command.Context(), args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&d.place, "path", "", "Show only the repository at this path of the workspace")
	flags.BoolVar(&d.stat, "stat", false, "Show only how much each file has changed")
	flags.BoolVar(&d.nameOnly, "name-only", false, "Show only the names of the files")
	command.MarkFlagsMutuallyExclusive("stat", "name-only")
	return command
}

func (d *differ) run(ctx context.Context, name string) error {
	run, err := d.Run(ctx, name)
	if err != nil {
		return err
	}
	files, err := download(ctx, d.Session, run)
	if err != nil {
		return err
	}
	defer files.Close()
	parts, err := choose(files.Parts, d.place)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(parts, (*changes.Part).Changed) {
		output.Note(d.ErrOut, "%s has changed no file.", run.Name)
		return nil
	}

	terminal := output.TerminalOf(d.Out)
	var options []string
	switch {
	case d.stat:
		options = []string{"--stat"}
	case d.nameOnly:
		options = []string{"--name-only"}
	case terminal.Width == 0:
		options = []string{"--binary"}
		var leftOut []*changes.Part
		if parts, leftOut = changes.ForPatch(parts); len(leftOut) > 0 {
			output.Note(d.ErrOut, "The run has also changed files outside its repository, which this patch leaves out: see diff --path .")
		}
	}
	// A program gets the very bytes, which a terminal must not.
	if terminal.Width == 0 {
		return changes.Diff(ctx, parts, d.Out, options...)
	}
	var text strings.Builder
	if err := changes.Diff(ctx, parts, &text, options...); err != nil {
		return err
	}
	_, err = io.WriteString(d.Out, paint(terminal, text.String()))
	return err
}

var lineColours = map[byte]display.Colour{'+': display.Green, '-': display.Red, '@': display.Blue}

func paint(terminal output.Terminal, diff string) string {
	var out strings.Builder
	for line := range strings.Lines(diff) {
		shown := plaintext.Exact(strings.TrimSuffix(line, "\n"))
		if colour, ok := lineColours[line[0]]; ok {
			shown = terminal.Paint(colour, shown)
		}
		out.WriteString(shown + "\n")
	}
	return out.String()
}
