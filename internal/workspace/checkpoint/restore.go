package checkpoint

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Restore writes a checkpoint's files, and makes it the base of the next one.
func (k *Keeper) Restore(ctx context.Context, id string) error {
	manifest, entries, err := k.load(ctx, id, true)
	if err != nil {
		return err
	}
	dir := k.opts.Scanner.Dir
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := k.store.Extract(ctx, dir, entries); err != nil {
		return fmt.Errorf("restoring checkpoint %s: %w", id, err)
	}
	k.stored.id, k.stored.manifest, k.leftOut = id, manifest, leftOutOf(manifest)
	k.overlay, k.untouched = nil, untouched{}
	k.draft = draft{Commit: objects.Commit{Tree: manifest.GetTree()}}

	// If a scan sees just what was written, the next checkpoint need read no file.
	snapshot, err := k.opts.Scanner.Scan(ctx, nil)
	if err != nil {
		return err
	}
	if manifest.GetUntouched() {
		k.untouched = untouched{holds: true, since: snapshot}
	}
	if len(present) == 0 && snapshot.Nodes() == len(entries) {
		scan.Settle(scan.Diff(nil, snapshot))
		k.draft.snapshot = snapshot
	}
	return nil
}

// Files are what a checkpoint holds.
type Files struct {
	Tree string
	// Entries has each directory before what it holds.
	Entries []objects.Entry
	// LeftOut holds paths that are missing from Entries, though they were not deleted.
	LeftOut map[string]bool
	Overlay *pb.Overlay
}

// Open puts a checkpoint's content into Store. An empty id stands for an empty workspace.
func (k *Keeper) Open(ctx context.Context, id string) (Files, error) {
	if id == "" {
		return Files{}, nil
	}
	manifest, entries, err := k.load(ctx, id, false)
	return Files{Tree: manifest.GetTree(), Entries: entries, LeftOut: leftOutOf(manifest), Overlay: manifest.GetOverlay()}, err
}

func leftOutOf(manifest *pb.CheckpointManifest) map[string]bool {
	paths := map[string]bool{}
	for _, path := range manifest.GetLeftOut() {
		paths[string(path)] = true
	}
	return paths
}

// load takes a checkpoint at its word only if it is the workspace's own, which decides on every file anyway.
func (k *Keeper) load(ctx context.Context, id string, own bool) (_ *pb.CheckpointManifest, _ []objects.Entry, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("reading checkpoint %s: %w", id, err)
		}
	}()
	data, err := getMessage(ctx, k.opts.Blobs, id)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := parseManifest(data)
	if err != nil {
		return nil, nil, err
	}
	store, err := k.Store()
	if err != nil {
		return nil, nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(manifest.GetPacks()), func(pack *pb.CheckpointManifest_Pack) bool {
		return k.unpacked[pack.GetBlob()]
	})
	for _, pack := range missing {
		if err := UseBlob(ctx, k.opts.Blobs, pack.GetBlob(), func(blob io.Reader) error { return store.Unpack(ctx, blob) }); err != nil {
			return nil, nil, err
		}
		if err := store.Adopt(ctx, pack.GetNested(), own); err != nil {
			return nil, nil, blame(ctx, err)
		}
		k.unpacked[pack.GetBlob()] = true
		k.localPacks++
		k.localBytes += pack.GetSize()
	}
	entries, err := store.List(ctx, manifest.GetTree())
	if err != nil {
		return nil, nil, blame(ctx, err)
	}
	return manifest, entries, nil
}
