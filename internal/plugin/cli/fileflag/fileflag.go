// Package fileflag is the flag --file, which gives an agent files with a prompt or a message.
package fileflag

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/viewer"
)

// Files are the paths that the flag was given.
type Files struct{ paths []string }

// Add gives a command the flag.
func Add(command *cobra.Command) *Files {
	f := &Files{}
	command.Flags().StringArrayVar(&f.paths, "file", nil, "Give the agent this file, such as a screenshot or a log, of up to 16 MiB. May be repeated")
	return f
}

// Given reports whether the flag was used.
func (f *Files) Given() bool { return len(f.paths) > 0 }

// Upload returns the value of spec.files. A dry run checks the files, and uploads none.
func (f *Files) Upload(ctx context.Context, s *session.Session, namespace string, dryRun output.DryRun) ([]v1.Attachment, error) {
	if !f.Given() {
		return nil, nil
	}
	files := make([]viewer.File, len(f.paths))
	for i, path := range f.paths {
		files[i].Name = filepath.Base(path)
	}
	err := viewer.CheckFiles(files)
	for i := 0; err == nil && i < len(files); i++ {
		files[i], err = read(f.paths[i])
	}
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	}
	if dryRun != output.DryRunNone {
		var attached []v1.Attachment
		for _, file := range files {
			attached = append(attached, v1.Attachment{Name: file.Name, Upload: "dry-run"})
		}
		return attached, nil
	}
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return nil, err
	}
	return gateway.Attach(ctx, namespace, files)
}

func read(path string) (viewer.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return viewer.File{}, fmt.Errorf("%s is a folder: name its files, or pack it with tar", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return viewer.File{}, err
	}
	defer file.Close()
	return viewer.ReadFile(filepath.Base(path), file)
}
