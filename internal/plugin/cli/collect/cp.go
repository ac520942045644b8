package collect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/workspace/changes"
)

// CopyCommand returns the verb cp.
func CopyCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "cp RUN:PATH DEST",
		Short: "Fetch a file or a folder of a run",
		Long: `Fetch a file or a folder of a run's workspace as it was last stored, with or without a pod. PATH is relative to /workspace.

If DEST is a folder that exists, the copy goes into it. With - it goes to standard output, a folder as a zip archive.
Symbolic links and .git folders are left out.`,
		Example: `  kubectl agentrun cp audit:report.pdf .

  kubectl agentrun cp audit:app/coverage ./coverage

  kubectl agentrun cp audit:findings.json - | jq length`,
		Args: session.Arguments(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			return copyOut(command.Context(), s, args[0], args[1])
		},
	}
}

func copyOut(ctx context.Context, s *session.Session, source, destination string) error {
	name, place, ok := strings.Cut(strings.TrimSpace(source), ":")
	if !ok || name == "" || destination == "" {
		return errors.New("cp fetches from a run, as in: cp RUN:PATH DEST. To give a run a file, use send --file")
	}
	run, err := s.Run(ctx, name)
	if err != nil {
		return err
	}
	files, err := download(ctx, s, run)
	if err != nil {
		return err
	}
	defer files.Close()
	selection, err := files.Select(ctx, place)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has stored no %q. A path is relative to /workspace, where the repositories are at %s", run.Name, place, paths(files.Parts))
	}
	if err != nil {
		return err
	}
	if destination == "-" {
		err = toStandardOutput(ctx, s, selection)
	} else {
		destination, err = target(destination, selection, path.Base(place) == ".")
		if err == nil {
			err = selection.Save(ctx, destination)
		}
	}
	if err == nil && len(selection.LeftOut) > 0 {
		output.Note(s.ErrOut, "Links and .git folders are left out: %s", display.Line(strings.Join(selection.LeftOut, ", ")))
	}
	return err
}

// target says where a copy goes, as cp -r does. With contentsOnly, as for "folder/.", that is the destination itself.
func target(destination string, selection *changes.Selection, contentsOnly bool) (string, error) {
	if os.IsPathSeparator(destination[len(destination)-1]) {
		if err := os.MkdirAll(destination, 0o755); err != nil {
			return "", err
		}
	}
	if info, _ := os.Stat(destination); info == nil || !info.IsDir() || contentsOnly && selection.IsDir {
		return destination, nil
	}
	inner := filepath.Join(destination, selection.Name)
	if info, _ := os.Lstat(inner); selection.IsDir && info != nil && !info.IsDir() {
		return "", fmt.Errorf("%s is in the way: it is a file or a link, not a folder", inner)
	}
	return inner, nil
}

// toStandardOutput gives a program the very bytes, which a terminal must not get.
func toStandardOutput(ctx context.Context, s *session.Session, selection *changes.Selection) error {
	if output.TerminalOf(s.Out).Width == 0 {
		return selection.Write(ctx, s.Out)
	}
	if selection.IsDir {
		return errors.New("a folder is written as a zip archive: redirect standard output, or name a destination")
	}
	var text strings.Builder
	if err := selection.Write(ctx, &text); err != nil {
		return err
	}
	_, err := fmt.Fprint(s.Out, plaintext.Printable(plaintext.Valid(strings.ReplaceAll(text.String(), "\r\n", "\n"))))
	return err
}
