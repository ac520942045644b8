// Package overlay keeps what an agent changes outside a checkpoint's files: in the paths
// that git ignores, and in its home. It stores only the difference from what set-up made,
// as layers that are put back in order once set-up has made that again.
package overlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// DefaultMaxBytes and maxFiles bound what is kept, so that it can be stored while a pod is going.
	DefaultMaxBytes = 512 << 20
	maxFiles        = 100_000
	maxLayers       = 8
	// slackBytes is how much dead weight the layers may carry, however small the files.
	slackBytes = 8 << 20
	// maxNames bounds each list of paths in a manifest.
	maxNames = 20
)

// Options configure a Keeper.
type Options struct {
	Workspace, Home string
	// StateDir is a private folder, which need not exist yet.
	StateDir string
	// Skip holds further paths under Home that are left out without a word.
	Skip     []string
	MaxBytes int64
	// Checkpoints is the workspace's. Its next checkpoint names what Save has stored.
	Checkpoints *checkpoint.Keeper
	Blobs       checkpoint.Blobs
}

// Keeper keeps one execution's overlay. It is not safe for concurrent use.
type Keeper struct {
	Options
	// base is the files as set-up left them, and stored is that with the layers on top.
	// Both wait on disk, since a pod that waits is meant to need little memory.
	base, stored listingFile
	withCache    bool
}

// Restore puts the layers of the workspace's checkpoint back, and must follow set-up
// directly. It also returns what is missing, in words for the agent.
func Restore(ctx context.Context, options Options) (_ *Keeper, missing []string, err error) {
	k := &Keeper{
		Options: options,
		base:    listingFile(filepath.Join(options.StateDir, "base")), stored: listingFile(filepath.Join(options.StateDir, "stored")),
	}
	if err := os.MkdirAll(k.StateDir, 0o700); err != nil {
		return nil, nil, err
	}
	files, err := k.Checkpoints.Look(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := k.base.write(k.list(files.Ignored())); err != nil {
		return nil, nil, err
	}
	overlay := k.Checkpoints.Overlay()
	var failed []string
	for _, layer := range overlay.GetLayers() {
		// If git has stopped ignoring a path since, the checkpoint has its later state.
		applying := k.newApplying(func(root, name string) bool { return root == workspaceRoot && files.Keeps(name) })
		err := checkpoint.UseBlob(ctx, k.Blobs, layer.GetBlob(), applying.apply)
		applying.close()
		failed = append(failed, applying.failed...)
		if err != nil {
			return nil, nil, fmt.Errorf("restoring ignored files and the home folder: %w", err)
		}
	}
	missing = append(slices.Clone(overlay.GetNotKept()), shorten(failed)...)
	if len(overlay.GetLayers()) == 0 {
		return k, missing, k.stored.copy(k.base)
	}
	if files, err = k.Checkpoints.Look(ctx); err != nil {
		return nil, nil, err
	}
	return k, missing, k.stored.write(k.list(files.Ignored()))
}

// Save stores what has changed since the last time, and nothing if nothing has.
func (k *Keeper) Save(ctx context.Context) error {
	files, err := k.Checkpoints.Look(ctx)
	if err != nil {
		return err
	}
	base, baseErr := k.base.read()
	stored, err := k.stored.read()
	if err := errors.Join(baseErr, err); err != nil {
		return err
	}
	now := k.list(files.Ignored())
	notKept, liveBytes := k.fit(base, now)

	previous := k.Checkpoints.Overlay()
	overlay := &pb.Overlay{Layers: previous.GetLayers(), Install: previous.GetInstall()}
	change := difference(stored, now)
	if !change.isEmpty() {
		if mustStartAfresh(overlay.GetLayers(), change, base, now, liveBytes) {
			overlay.Layers, change = nil, difference(base, now)
		}
		if !change.isEmpty() {
			layer, unreadable, err := k.upload(ctx, change, now)
			if err != nil {
				return fmt.Errorf("storing ignored files and the home folder: %w", err)
			}
			overlay.Layers, notKept = append(slices.Clip(overlay.Layers), layer), append(notKept, unreadable...)
		}
	}
	if overlay.NotKept = shorten(notKept); !proto.Equal(overlay, cmp.Or(previous, &pb.Overlay{})) {
		k.Checkpoints.SetOverlay(overlay)
	}
	// If this fails, the next layer only repeats this one.
	return k.stored.write(now)
}

// mustStartAfresh reports whether one layer should replace them all.
func mustStartAfresh(layers []*pb.Overlay_Layer, change change, base, now listing, liveBytes int64) bool {
	var total int64
	for _, layer := range layers {
		total += layer.GetSize()
	}
	// A file that counts as set-up's again is in a layer that has been dropped for its size.
	reverted := slices.ContainsFunc(change.put, func(key string) bool { return now[key] == base[key] })
	return reverted || len(layers) >= maxLayers || total > 2*liveBytes+slackBytes
}

// fit makes what is not to be kept look, in now, as set-up left it: login files, and the
// largest folders until the rest is within the limits. It returns their names, and the rest's size.
func (k *Keeper) fit(base, now listing) (notKept []string, bytes int64) {
	type amount struct{ bytes, files int64 }
	var total amount
	folders, dropped := map[string]amount{}, map[string]bool{}
	for _, key := range difference(base, now).put {
		file := now[key]
		if file.Login {
			dropped[file.Folder] = true
			continue
		}
		folders[file.Folder] = amount{folders[file.Folder].bytes + file.Size, folders[file.Folder].files + 1}
		total = amount{total.bytes + file.Size, total.files + 1}
	}
	for _, login := range slices.Sorted(maps.Keys(dropped)) {
		notKept = append(notKept, k.show(login)+" (a login)")
	}
	weight := func(a amount) float64 { return max(float64(a.bytes)/float64(k.MaxBytes), float64(a.files)/maxFiles) }
	for _, folder := range slices.SortedFunc(maps.Keys(folders), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(folders[b]), weight(folders[a])), cmp.Compare(a, b))
	}) {
		if weight(total) <= 1 {
			break
		}
		total, dropped[folder] = amount{total.bytes - folders[folder].bytes, total.files - folders[folder].files}, true
		notKept = append(notKept, fmt.Sprintf("%s (too large: %s in %d files)", k.show(folder), checkpoint.FormatBytes(folders[folder].bytes), folders[folder].files))
	}
	maps.DeleteFunc(now, func(_ string, file stamp) bool { return dropped[file.Folder] })
	for key, file := range base {
		if dropped[file.Folder] {
			now[key] = file
		}
	}
	return notKept, total.bytes
}

func shorten(names []string) []string {
	if more := len(names) - maxNames; more > 0 {
		return append(names[:maxNames:maxNames], fmt.Sprintf("and %d more", more))
	}
	return names
}
