package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentrun.dev/agentrun/internal/secret"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	Content string `json:"content" jsonschema:"The whole content of the file."`
}

func (m Machine) writeTool() Tool {
	return define("write_file", "Create a file and its folders, or replace all of a file. To change a part, use edit_file.", m.writeFile)
}

func (m Machine) writeFile(_ context.Context, args writeArgs) (string, error) {
	if err := os.MkdirAll(filepath.Dir(m.resolve(args.Path)), 0o777); err != nil {
		return "", err
	}
	var before string
	if secret.ContainsMask(args.Content) {
		// A file that cannot be read holds no mask to keep.
		before, _, _ = m.ReadStart(args.Path, maxRewriteBytes)
	}
	if err := m.write(args.Path, before, args.Content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), nil
}
