package machine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
)

func (m Machine) writeFile(_ context.Context, args tools.WriteFileArgs) (string, error) {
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
