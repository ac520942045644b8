package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/scan"
)

// fileReader feeds changed files to an import, while the agent's background
// processes may be changing them further. The next scan sees any such change.
type fileReader struct {
	scan.Scanner
	// credentials are removed from git's own files, and masked in all others.
	credentials *secret.Masker
	leftOut     map[string]bool
	gitDirMoved bool
}

func (r *fileReader) apply(ctx context.Context, into *objects.Import, changes []scan.Change) error {
	for _, change := range changes {
		if delete(r.leftOut, change.Path); change.LeftOut {
			r.leftOut[change.Path] = true
		}
		switch change.Op {
		case scan.Remove:
			into.Remove(change.Node)
		case scan.RemoveAll:
			into.RemoveAll(change.Path)
		case scan.Put:
			switch err := r.put(ctx, into, change); {
			case scan.IsGone(err):
				into.Remove(change.Node)
				r.gitDirMoved = r.gitDirMoved || change.GitPath != ""
			case scan.IsUnreadable(err), errors.Is(err, errCannotMask):
				into.Remove(change.Node)
				r.leftOut[change.Path] = true
				r.Warnf("%q is left out: %v", change.Path, err)
			case err != nil:
				return fmt.Errorf("%s: %w", change.Path, err)
			}
		}
	}
	return nil
}

func (r *fileReader) put(ctx context.Context, into *objects.Import, change scan.Change) error {
	path := filepath.Join(r.Dir, change.Path)
	var content string
	switch change.Kind {
	case layout.File:
		return r.putFile(ctx, into, change, path)
	case layout.Symlink:
		var err error
		if content, err = os.Readlink(path); err != nil {
			return err
		}
	case layout.Dir:
	}
	return into.Put(change.Node, int64(len(content)), strings.NewReader(content))
}

func (r *fileReader) putFile(ctx context.Context, into *objects.Import, change scan.Change, path string) error {
	// By now the name may stand for a link, or for a pipe that would block.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if content, changed, err := r.withoutCredentials(ctx, change, file); err != nil {
		return err
	} else if changed {
		return into.Put(change.Node, int64(len(content)), strings.NewReader(content))
	}
	// Each try takes less, so this ends even if the file shrinks again and again.
	for limit := int64(1 << 62); ; {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		size := min(info.Size(), limit)
		if err := into.Put(change.Node, size, io.NewSectionReader(file, 0, size)); !errors.Is(err, io.EOF) {
			return err
		}
		limit = size / 2
	}
}
