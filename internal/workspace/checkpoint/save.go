package checkpoint

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxPasses bounds the chase after a git command that runs in the background.
	maxPasses = 3
	// maxLocalPacks bounds the packs that each git command has to open.
	maxLocalPacks = 100
)

// Save stores the files and returns the checkpoint's id. While nothing changes it
// stores nothing and returns the same id, which is empty if there never was a file.
// With ErrTooLarge, the id is still that of the latest checkpoint.
func (k *Keeper) Save(ctx context.Context) (string, error) {
	var excess error
	for range maxPasses {
		snapshot, err := k.scan(ctx)
		if err != nil {
			return "", err
		}
		if snapshot, excess = k.fit(snapshot); snapshot == nil {
			return k.stored.id, excess
		}
		if steady, err := k.updateDraft(ctx, snapshot); err != nil {
			return "", err
		} else if steady {
			break
		}
	}
	if k.draft.Tree == "" || k.draft.Tree == k.stored.manifest.GetTree() && k.mergeLog == nil && k.overlay == nil {
		return k.stored.id, excess
	}
	if err := k.upload(ctx); err != nil {
		return "", fmt.Errorf("storing a checkpoint: %w", err)
	}
	return k.stored.id, excess
}

// Tree returns the tree in Store that holds the files as they are now, and stores nothing.
func (k *Keeper) Tree(ctx context.Context) (string, error) {
	snapshot, err := k.scan(ctx)
	if err == nil {
		err = checkSize(snapshot, k.opts.MaxBytes)
	}
	if err == nil {
		_, err = k.updateDraft(ctx, snapshot)
	}
	return k.draft.Tree, err
}

func (k *Keeper) scan(ctx context.Context) (*scan.Snapshot, error) {
	snapshot, err := k.opts.Scanner.Scan(ctx, k.draft.snapshot)
	if err != nil {
		return nil, fmt.Errorf("scanning the workspace: %w", err)
	}
	return snapshot, nil
}

// updateDraft reads what has changed. It is not steady if part of a git directory
// went meanwhile: git may have moved objects to a pack that the scan did not see.
func (k *Keeper) updateDraft(ctx context.Context, snapshot *scan.Snapshot) (steady bool, err error) {
	k.untouched.observe(snapshot)
	changes, tree := scan.Diff(k.draft.snapshot, snapshot), k.draft.Tree
	if k.draft.snapshot == nil {
		tree = ""
	}
	// An overlay needs a checkpoint to be part of, even one without files.
	if len(changes) == 0 && tree == k.draft.Tree && (tree != "" || k.overlay == nil) {
		k.draft.snapshot = snapshot
		return true, nil
	}
	store, err := k.Store()
	if err != nil {
		return false, err
	}
	packs := packsToKeep(k.stored.manifest.GetPacks(), snapshot.Bytes())
	files := &fileReader{Scanner: k.opts.Scanner, leftOut: k.leftOut}
	// Only now does the masker know a credential that has just been rotated.
	files.credentials = k.opts.Masker.Credentials()
	commit, err := store.Import(ctx, lastCommit(packs), tree, func(into *objects.Import) error {
		// Here, so that git starts up meanwhile.
		scan.Settle(changes)
		return files.apply(ctx, into, changes)
	})
	if err != nil {
		return false, fmt.Errorf("reading the workspace: %w", err)
	}
	k.draft = draft{Commit: commit, snapshot: snapshot, packs: packs}
	k.localPacks++
	return !files.gitDirMoved, nil
}

func (k *Keeper) upload(ctx context.Context) error {
	previous := k.stored.manifest
	manifest := &pb.CheckpointManifest{
		Tree: k.draft.Tree, Packs: previous.GetPacks(), MergeLog: previous.GetMergeLog(),
		Untouched: k.untouched.holds, Overlay: k.Overlay(),
	}
	for _, path := range slices.Sorted(maps.Keys(k.leftOut)) {
		manifest.LeftOut = append(manifest.LeftOut, []byte(path))
	}
	filesChanged := k.draft.Tree != previous.GetTree()
	if filesChanged {
		pack, err := k.uploadPack(ctx)
		if err != nil {
			return err
		}
		manifest.Packs = append(slices.Clip(k.draft.packs), pack)
	}
	manifest.FormatVersion = versionFor(manifest.GetPacks())
	if k.mergeLog != nil {
		var err error
		if manifest.MergeLog, err = putMessage(ctx, k.opts.Blobs, k.mergeLog); err != nil {
			return err
		}
	}
	id, err := putMessage(ctx, k.opts.Blobs, manifest)
	if err != nil {
		return err
	}
	k.stored.id, k.stored.manifest, k.mergeLog, k.overlay = id, manifest, nil, nil
	// Only now does the store's latest commit lead to all of the stored chain.
	// A compaction copies the chain, so it waits until it frees half as much.
	if needed := chainBytes(manifest.GetPacks()); filesChanged && (k.localBytes > needed*3/2+slackBytes || k.localPacks > maxLocalPacks) {
		k.compact(ctx)
	}
	return nil
}

func (k *Keeper) uploadPack(ctx context.Context) (*pb.CheckpointManifest_Pack, error) {
	file, err := os.Create(filepath.Join(k.opts.GitDir, "upload.pack"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	nested, err := k.adoptNested(ctx)
	if err != nil {
		return nil, err
	}
	if err := k.store.Pack(ctx, file, k.draft.ID, lastCommit(k.draft.packs), nested); err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	blob, err := k.opts.Blobs.Put(ctx, io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, err
	}
	k.unpacked[blob] = true
	k.localBytes += info.Size()
	return &pb.CheckpointManifest_Pack{Blob: blob, Commit: k.draft.ID, Size: info.Size(), Nested: nested}, nil
}

// compact may fail without harm, since the checkpoint is stored.
func (k *Keeper) compact(ctx context.Context) {
	if err := k.store.Compact(ctx); err != nil {
		k.opts.Scanner.Warnf("their local copy cannot be compacted: %v", err)
	}
	k.localPacks, k.localBytes = 0, chainBytes(k.stored.manifest.GetPacks())
	clear(k.unpacked)
	for _, pack := range k.stored.manifest.GetPacks() {
		k.unpacked[pack.GetBlob()] = true
	}
}
