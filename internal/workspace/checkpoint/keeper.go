// Package checkpoint stores a workspace's files as a chain of git packs among
// blobs, and brings them back.
//
// A repository's .git is stored like any other directory. That keeps all of its
// state, down to a rebase left half done, and a restore needs no remote.
package checkpoint

import (
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Options configures a Keeper.
type Options struct {
	Scanner scan.Scanner
	// GitDir is where the Keeper may have its private git directory.
	GitDir string
	Blobs  Blobs
	// MaxBytes bounds the size of the files. Zero means no bound.
	MaxBytes int64
	// KeepWhatFits has Save store files that are past that bound, without what has grown the most.
	KeepWhatFits bool
	// Masker knows those that must not be stored in any other file.
	Masker *secret.Masker
}

// Keeper keeps one workspace's checkpoints. It is not safe for concurrent use.
type Keeper struct {
	opts Options
	// store is nil until there is something to store.
	store *objects.Store
	// unpacked holds the ids of the blobs whose objects the store has.
	unpacked map[string]bool
	// localPacks counts the packs that the store gained since it was compacted.
	localPacks int
	// localBytes is the size of all packs in the store, as far as they are blobs too.
	localBytes int64

	// draft is the files as they were last read, and stored is their last upload.
	draft  draft
	stored struct {
		id       string
		manifest *pb.CheckpointManifest
	}
	// mergeLog is set while it differs from the stored one.
	mergeLog *pb.MergeLog
	// overlay is set while it differs from the stored one.
	overlay   *pb.Overlay
	untouched untouched
	// isClone is set during SaveClone.
	isClone bool
	// leftOut is what the next manifest lists as such.
	leftOut map[string]bool
}

// draft is a commit in the store.
type draft struct {
	objects.Commit
	// snapshot is what the commit holds. If nil, every file is read afresh.
	snapshot *scan.Snapshot
	// packs is the chain that leads to the commit's parent.
	packs []*pb.CheckpointManifest_Pack
}

// NewKeeper returns a Keeper, and touches nothing yet.
func NewKeeper(opts Options) *Keeper {
	return &Keeper{opts: opts, unpacked: map[string]bool{}, leftOut: map[string]bool{}}
}

// Store returns the store that holds the content of Open's entries.
func (k *Keeper) Store() (store *objects.Store, err error) {
	if k.store == nil {
		k.store, err = objects.Create(k.opts.GitDir)
	}
	return k.store, err
}
