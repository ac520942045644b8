package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/overlay"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// HashKeyFiles hashes the names and contents of the files that match the patterns.
func (w *Workspace) HashKeyFiles(patterns []string) (string, error) {
	hash := sha256.New()
	for _, pattern := range patterns {
		names, err := matchFiles(w.opts.Dir, pattern)
		if err == nil && len(names) == 0 {
			err = errors.New("it matches no file")
		}
		for i := 0; i < len(names) && err == nil; i++ {
			err = hashFile(hash, w.opts.Dir, names[i])
		}
		if err != nil {
			return "", &Error{Reason: ReasonInvalidSettings, Err: fmt.Errorf("workspace.install.keyFiles: %q under %s: %w", pattern, w.opts.Dir, err)}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

func matchFiles(dir, pattern string) ([]string, error) {
	pattern = filepath.Clean(strings.TrimPrefix(strings.TrimSpace(pattern), dir+"/"))
	return doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
}

func hashFile(into io.Writer, dir, name string) error {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	_, _ = fmt.Fprintf(into, "%q %x\n", name, hash.Sum(nil))
	return err
}

// Install returns the outcome of an install that belongs to the files, or nil.
func (w *Workspace) Install() *pb.Install {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.keeper.Overlay().GetInstall()
}

// RestoreInstall puts an install's outcome in place, as part of the next Checkpoint.
// See overlay.RestoreInstall for onClone and fits.
func (w *Workspace) RestoreInstall(ctx context.Context, home string, install *pb.Install, onClone bool, fits func() (bool, error)) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	restored, err := overlay.RestoreInstall(ctx, w.overlayOptions(home), install, onClone, fits)
	return restored, classify(err)
}

// Installing is an install whose commands are running.
type Installing struct {
	w      *Workspace
	before *overlay.BeforeInstall
}

// BeginInstall notes how things stand before the install's commands run.
func (w *Workspace) BeginInstall(ctx context.Context, home string) (*Installing, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	options := w.overlayOptions(home)
	options.MaxBytes = w.opts.Config.GetMaxBytes()
	before, err := overlay.BeginInstall(ctx, options)
	return &Installing{w, before}, classify(err)
}

// End stores what the commands made, as part of the next Checkpoint. If other runs cannot use that, it says why.
func (i *Installing) End(ctx context.Context, recipe string) (_ *pb.Install, notShared string, err error) {
	i.w.mu.Lock()
	defer i.w.mu.Unlock()
	install, notStored, err := i.before.End(ctx, recipe)
	if err != nil {
		return nil, "", classify(err)
	}
	if notStored != "" {
		return install, "It runs in every pod, since " + notStored + ".", nil
	}
	if changed := i.w.changedTrackedFile(ctx); changed != "" {
		return install, "Other runs cannot use it, since it " + changed, ctx.Err()
	}
	return install, "", nil
}

// changedTrackedFile tells of the first one. A repository that cannot be read counts as changed.
func (w *Workspace) changedTrackedFile(ctx context.Context) string {
	for _, repository := range w.repositories {
		changed, err := gitcmd.Git{Dir: repository.Dir, Env: w.env}.Output(ctx, "", "status", "--porcelain", "--untracked-files=no")
		if err != nil || changed != "" {
			first, _, _ := strings.Cut(strings.TrimSpace(changed), "\n")
			return fmt.Sprintf("changed tracked files in %s: %s", repository.Dir, first)
		}
	}
	return ""
}
