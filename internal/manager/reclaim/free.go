package reclaim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

const (
	// A quick visit leaves a tree alone that has less than both of these.
	worthBytes = 8 << 20
	worthBlobs = 64
	// unrecordedFor covers the skew between the store's clock and the manager's, and
	// the last calls of a worker whose execution has just ended.
	unrecordedFor = time.Hour
	// knownFormat is the last format of checkpoints whose references to blobs are known here.
	knownFormat = 2
)

// errRepeats leaves a tree alone while one of its workers may store a pack again that is being freed.
var errRepeats = errors.New("a worker is too old")

// free removes the blobs that nothing needs, of two kinds:
//
//   - Those of a checkpoint that a later one has replaced. A worker builds only on its latest
//     checkpoint and never stores the same pack twice, so none of them can be needed again.
//   - Those that were stored before any of today's workers started. Younger ones may
//     belong to a checkpoint that a worker has yet to record.
//
// It takes no lock and keeps no state in the store, so it may be cut off anywhere.
func (r *Reclaimer) free(ctx context.Context, tree *tree, thorough bool) (again bool, err error) {
	blobs, err := r.store.Blobs(ctx, tree.Owner)
	if err != nil || len(blobs) == 0 || !thorough && !worthFreeing(blobs) {
		return false, err
	}
	needed, replaced, err := r.survey(ctx, tree, false)
	horizon := horizon(tree)
	abandoned := func() (ids []string) {
		for id, blob := range blobs {
			if !needed.Has(id) && blob.Modified.Before(horizon) {
				ids = append(ids, id)
			}
		}
		return ids
	}
	var doomed []string
	if err == nil && thorough && len(abandoned()) > 0 {
		// A worker that crashed may have recorded more than its run's status says.
		needed, replaced, err = r.survey(ctx, tree, true)
		doomed = abandoned()
	}
	if errors.Is(err, errRepeats) {
		return true, nil
	} else if err != nil {
		return false, err
	}

	// Manifests go last, so that a visit after a crash still finds their packs.
	replaced = slices.DeleteFunc(replaced, func(id string) bool { _, stored := blobs[id]; return !stored })
	for _, checkpoint := range replaced {
		parts, err := r.parts(ctx, tree, checkpoint)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return false, err
		}
		doomed = append(doomed, parts.blobs...)
	}
	doomed = slices.DeleteFunc(append(doomed, replaced...), func(id string) bool {
		_, stored := blobs[id]
		if stored && !needed.Has(id) {
			delete(blobs, id)
			return false
		}
		return true
	})
	if err := r.store.RemoveBlobs(ctx, tree.Owner, doomed); err != nil {
		return false, err
	}
	freed := sets.New(doomed...)
	for _, run := range tree.runs {
		history := r.history(run)
		history.recorded = slices.DeleteFunc(history.recorded, func(record record) bool { return freed.Has(record.checkpoint) })
	}
	return !needed.IsSuperset(sets.KeySet(blobs)), nil
}

func worthFreeing(blobs map[string]store.Item) bool {
	var size int64
	for _, blob := range blobs {
		size += blob.Size
	}
	return size >= worthBytes || len(blobs) >= worthBlobs
}

// horizon returns the time before which no worker of today can have stored anything.
func horizon(tree *tree) time.Time {
	horizon := tree.at
	for _, run := range tree.runs {
		switch execution := run.Status.Execution; {
		case !hasWorker(run):
		case execution.Storing:
			// Its status no longer says when it started.
			return time.Time{}
		case execution.Since.Time.Before(horizon):
			horizon = execution.Since.Time
		}
	}
	return horizon.Add(-unrecordedFor)
}

// survey returns the blobs that a restore, a merge or a diff can still need, and the
// checkpoints that have been replaced.
func (r *Reclaimer) survey(ctx context.Context, tree *tree, toEnd bool) (needed sets.Set[string], replaced []string, err error) {
	// Pins are read after the statuses, and before the transcripts that release them.
	pins, err := r.store.Pins(ctx, tree.Owner)
	if err != nil {
		return nil, nil, err
	}
	needed = sets.New[string]()
	readers := map[store.Owner]*history{}
	for _, run := range tree.runs {
		history, err := r.read(ctx, run, toEnd)
		if err != nil {
			return nil, nil, err
		}
		if history.repeatsPacks && hasWorker(run) {
			return nil, nil, errRepeats
		}
		ledger := run.Status.Ledger
		old, current := history.split(ledger.Segments)
		replaced, readers[store.OwnerOf(run)] = append(replaced, old...), history
		needed.Insert(history.handedOver...)
		for _, checkpoint := range append(current, ledger.Checkpoint, ledger.BaseCheckpoint, run.Annotations[v1.BaseCheckpointAnnotation]) {
			if err := r.keep(ctx, tree, needed, checkpoint, run); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, pin := range pins {
		// A turn's ending is stored with the merge log that takes over from its pins.
		reader := readers[store.Owner{Namespace: tree.Namespace, UID: pin.Reader}]
		if reader != nil && reader.endedTurn >= pin.Turn || reader == nil && pin.Made.Before(tree.at.Add(-unrecordedFor)) {
			err = r.store.RemovePin(ctx, tree.Owner, pin)
		} else {
			err = r.keep(ctx, tree, needed, pin.Checkpoint, nil)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return needed, replaced, nil
}

// keep adds a checkpoint's blobs to needed. For one that is a run's own, it also keeps what
// that run last merged of each of its children, which is the base of the next merge.
func (r *Reclaimer) keep(ctx context.Context, tree *tree, needed sets.Set[string], checkpoint string, own *v1.AgentRun) error {
	if agentrun.CheckpointID(checkpoint) == "" {
		return nil
	}
	parts, err := r.parts(ctx, tree, checkpoint)
	if store.IsMissing(err) {
		// After a handoff, a transcript names checkpoints that stayed with its source.
		return nil
	} else if err != nil {
		return err
	}
	needed.Insert(checkpoint).Insert(parts.blobs...)
	if own == nil || len(own.Status.Children) == 0 || parts.mergeLog == "" {
		return nil
	}
	log, err := r.store.MergeLog(ctx, tree.Owner, parts.mergeLog)
	for _, merged := range log.GetChildren() {
		if err == nil && slices.ContainsFunc(own.Status.Children, func(child v1.Child) bool { return child.Name == merged.GetName() }) {
			err = r.keep(ctx, tree, needed, merged.GetMergedCheckpoint(), nil)
		}
	}
	return err
}

// parts are the blobs that a manifest names.
type parts struct {
	blobs    []string
	mergeLog string
}

func (r *Reclaimer) parts(ctx context.Context, tree *tree, checkpoint string) (parts, error) {
	// A manifest's id is its hash, so what it names never changes.
	if known, ok := r.manifests.Get(checkpoint); ok {
		return known.(parts), nil
	}
	manifest, err := r.store.Manifest(ctx, tree.Owner, checkpoint)
	if err != nil {
		return parts{}, err
	}
	if version := manifest.GetFormatVersion(); version > knownFormat {
		return parts{}, fmt.Errorf("the checkpoint %s has format version %d: upgrade the operator", checkpoint, version)
	}
	found := parts{blobs: append(store.BlobsOf(manifest), manifest.GetMergeLog()), mergeLog: manifest.GetMergeLog()}
	r.manifests.Add(checkpoint, found)
	return found, nil
}
