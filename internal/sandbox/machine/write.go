package machine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentrun.dev/agentrun/internal/protocol/tools"
)

func (m Machine) writeFile(_ context.Context, args tools.WriteFileArgs) (string, error) {
	if err := os.MkdirAll(filepath.Dir(m.resolve(args.Path)), 0o777); err != nil {
		return "", err
	}
	// A file that cannot be read has no mask or encoding to keep. One that is cut may end inside a character.
	before, whole, _ := m.ReadStart(args.Path, maxRewriteBytes)
	if err := checkEncoding(args.Path, before, args.Content); whole && err != nil {
		return "", err
	}
	if err := m.write(args.Path, before, args.Content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), nil
}
