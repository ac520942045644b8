package overlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// BeforeInstall is how things stood before an install's commands ran.
type BeforeInstall struct {
	keeper   *Keeper
	files    *scan.Snapshot
	unstored listing
}

// BeginInstall notes how things stand.
func BeginInstall(ctx context.Context, options Options) (*BeforeInstall, error) {
	// Tools keep there what they need later, such as browsers and build outputs.
	k := &Keeper{Options: options, withCache: true}
	files, err := k.Checkpoints.Look(ctx)
	if err != nil {
		return nil, err
	}
	scan.Settle(scan.Diff(nil, files))
	return &BeforeInstall{keeper: k, files: files, unstored: k.list(files.Ignored())}, os.MkdirAll(k.StateDir, 0o700)
}

// End stores what has been made since as one layer, or says why it cannot.
func (b *BeforeInstall) End(ctx context.Context, recipe string) (_ *pb.Install, notStored string, err error) {
	k := b.keeper
	files, err := k.Checkpoints.Look(ctx)
	if err != nil {
		return nil, "", err
	}
	now := k.list(files.Ignored())
	for _, change := range scan.Diff(b.files, files) {
		// Of git's own files, an install may set hooks. The rest differ from clone to clone.
		isHook := change.GitPath == "config" || strings.HasPrefix(change.GitPath, "hooks/")
		if change.Op != scan.Put || !isHook && (change.GitPath != "" || b.files.Keeps(change.Path)) {
			continue
		}
		if info, err := os.Lstat(path.Join(k.Workspace, change.Path)); err == nil {
			now[path.Join(checkpointRoot, change.Path)] = stamp{Mode: info.Mode(), Size: info.Size()}
		}
	}
	for _, files := range []listing{now, b.unstored} {
		maps.DeleteFunc(files, func(_ string, file stamp) bool { return file.Login })
	}
	made := difference(b.unstored, now)
	var size int64
	for _, key := range made.put {
		size += now[key].Size
	}

	install := &pb.Install{Recipe: recipe}
	if k.MaxBytes > 0 && size > k.MaxBytes || len(made.put) > layout.MaxNodes {
		notStored = fmt.Sprintf("its %s in %d files are more than a workspace may hold", checkpoint.FormatBytes(size), len(made.put))
	} else if layer, leftOut, err := k.upload(ctx, made, now); err != nil {
		return nil, "", fmt.Errorf("storing what install made: %w", err)
	} else if len(leftOut) > 0 {
		notStored = "this cannot be stored: " + leftOut[0]
	} else {
		install.Layer = &pb.Overlay_Layer{Blob: layer.GetBlob(), Size: layer.GetSize()}
	}
	k.setInstall(install)
	return install, notStored, nil
}

// RestoreInstall puts an install's layer in place. Its files that git does not ignore are for a clone
// alone: a checkpoint has what has become of them.
//
// It takes up to a second to learn whether the install fits this pod. So fits is asked only before the
// first file is replaced, or at the end. If it says no, the files that were added go again.
func RestoreInstall(ctx context.Context, options Options, install *pb.Install, onClone bool, fits func() (bool, error)) (bool, error) {
	k := &Keeper{Options: options}
	files, err := k.Checkpoints.Look(ctx)
	if err != nil {
		return false, err
	}
	fits = sync.OnceValues(fits)
	applying := k.newApplying(func(root, name string) bool {
		return !onClone && (root == checkpointRoot || root == workspaceRoot && files.Keeps(name))
	})
	defer applying.close()
	applying.mayReplace = func() bool { ok, _ := fits(); return ok }
	err = checkpoint.UseBlob(ctx, k.Blobs, install.GetLayer().GetBlob(), applying.apply)
	if ok, err := fits(); !ok {
		return false, errors.Join(err, applying.undo())
	}
	if err == nil && len(applying.failed) > 0 {
		err = fmt.Errorf("cannot restore what install made: %s", strings.Join(shorten(applying.failed), ", "))
	}
	if err == nil {
		k.setInstall(install)
	}
	return true, err
}

func (k *Keeper) setInstall(install *pb.Install) {
	if overlay := k.Checkpoints.Overlay(); !proto.Equal(overlay.GetInstall(), install) {
		overlay = proto.CloneOf(cmp.Or(overlay, &pb.Overlay{}))
		overlay.Install = install
		k.Checkpoints.SetOverlay(overlay)
	}
}
