package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// beginning is how things stood before a warm workspace was filled.
type beginning struct {
	// hadFiles is set if the folder was not empty, as on a volume of the user's.
	hadFiles bool
	// refs are what each repository's remote had, or empty if it did not answer.
	refs []string
}

func (w *Workspace) noteBeginning(ctx context.Context) {
	if w.opts.Warm {
		present, err := os.ReadDir(w.opts.Dir)
		refs, _ := w.remoteRefs(ctx)
		w.beginning = beginning{hadFiles: len(present) > 0 || err != nil, refs: refs}
	}
}

func (w *Workspace) remoteRefs(ctx context.Context) ([]string, error) {
	refs := make([]string, len(w.repositories))
	var group errgroup.Group
	for i, repository := range w.repositories {
		group.Go(func() (err error) {
			refs[i], err = repository.HashRemoteRefs(ctx, w.env)
			return err
		})
	}
	return refs, group.Wait()
}

// CatchUp turns a warm workspace, which has its clones and its install, into what Prepare and
// the install would give now, for a checkpoint or for none. After an error the files are of no use.
func (w *Workspace) CatchUp(ctx context.Context, config *pb.WorkspaceConfig, checkpointID string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opts.Config = config
	if err := w.configureGit(ctx); err != nil {
		return fmt.Errorf("configuring git: %w", err)
	}
	if checkpointID != "" {
		return w.replaceClones(ctx, checkpointID)
	}
	return w.updateClones(ctx)
}

func (w *Workspace) updateClones(ctx context.Context) error {
	refs, err := w.remoteRefs(ctx)
	if err != nil || slices.Equal(refs, w.beginning.refs) {
		return err
	}
	// An update would undo such changes.
	if changed := w.changedTrackedFile(ctx); changed != "" {
		return errors.New("its clones are behind, and the install " + changed)
	}
	keyFiles := w.opts.Config.GetInstallKeyFiles()
	before, err := w.HashKeyFiles(keyFiles)
	for i, repository := range w.repositories {
		if err == nil && refs[i] != w.beginning.refs[i] {
			err = repository.Update(ctx, w.env)
		}
	}
	if err != nil {
		return err
	}
	if after, err := w.HashKeyFiles(keyFiles); err != nil || after != before {
		return errors.New("the files in workspace.install.keyFiles have changed since it installed")
	}
	return w.markStart(ctx, nil)
}

// replaceClones leaves in place what the install made in ignored paths, which is most of a start's work.
func (w *Workspace) replaceClones(ctx context.Context, checkpointID string) error {
	if w.beginning.hadFiles {
		return errors.New("its workspace held files before it was prepared")
	}
	install := w.keeper.Overlay().GetInstall()
	before, err := w.keeper.Look(ctx)
	if err != nil {
		return err
	}
	if err := removeAllBut(w.opts.Dir, before.Ignored()); err != nil {
		return err
	}
	if err := w.keeper.Restore(ctx, checkpointID); err != nil {
		return err
	}
	if !proto.Equal(install, w.keeper.Overlay().GetInstall()) || install != nil && install.GetLayer() == nil {
		return errors.New("the run's files build on another install")
	}
	after, err := w.keeper.Look(ctx)
	if err == nil && !slices.Equal(before.Ignored(), after.Ignored()) {
		err = errors.New("the run's files do not ignore the same paths")
	}
	return err
}

// removeAllBut empties dir, apart from some paths in it and the folders that lead to them.
func removeAllBut(dir string, spared []string) error {
	leadsOn := map[string]bool{".": true}
	for _, name := range spared {
		leadsOn[name] = false
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			leadsOn[parent] = true
		}
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		enter, stays := leadsOn[name]
		if err == nil && !stays {
			err = os.RemoveAll(path.Join(dir, name))
		}
		if err == nil && entry.IsDir() && !enter {
			return fs.SkipDir
		}
		return err
	})
}
