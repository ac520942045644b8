// Package reclaim gives back the part of the store that living runs no longer need: it frees
// old checkpoints, and joins the segments of runs at rest. It never removes a run's data whole.
package reclaim

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
)

const (
	// A quick visit frees what has piled up in a busy tree.
	quickDelay = time.Second
	// A thorough visit frees all that it can, and joins segments.
	thoroughDelay = 30 * time.Second
	// startDelay keeps the visits to all trees out of the way of a new leader's first wakes.
	startDelay = time.Minute
	remembered = 4096
)

// Reclaimer visits one tree at a time. A manager starts it only while it is the leader. Its
// methods are not safe for concurrent use, but two managers may work on one tree at once.
type Reclaimer struct {
	cache *runcache.Cache
	store *store.Store
	clock clock.PassiveClock

	// histories holds what has been read of transcripts, and manifests what blobs they name.
	histories, manifests *lru.Cache
}

// New returns a Reclaimer.
func New(cache *runcache.Cache, storage *store.Store, clock clock.PassiveClock) *Reclaimer {
	return &Reclaimer{cache: cache, store: storage, clock: clock, histories: lru.New(remembered), manifests: lru.New(remembered)}
}

type visit struct {
	tree     store.Owner
	thorough bool
}

// Start visits each tree once, and again after it has changed, until ctx ends.
func (r *Reclaimer) Start(ctx context.Context) error {
	queue := workqueue.NewTypedDelayingQueue[visit]()
	defer context.AfterFunc(ctx, queue.ShutDown)()
	known, err := r.cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if before == nil || after != nil && !mayFree(before, after) {
			return
		}
		if after != nil {
			before = after
		}
		queue.AddAfter(visit{treeOf(before), true}, thoroughDelay)
		if before.Status.Ledger.Checkpoint != "" {
			queue.AddAfter(visit{treeOf(before), false}, quickDelay)
		}
	})
	if err != nil {
		return err
	}
	go r.keepExpiring(ctx)
	for i, run := range known {
		// They come at a pace that leaves room for the visits to busy trees.
		queue.AddAfter(visit{treeOf(run), true}, startDelay+time.Duration(i)*50*time.Millisecond)
	}
	for {
		next, closed := queue.Get()
		if closed || ctx.Err() != nil {
			return nil
		}
		again, err := r.Visit(ctx, next.tree, next.thorough)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot free what a tree no longer needs", "namespace", next.tree.Namespace, "uid", next.tree.UID)
		}
		if err != nil || again {
			queue.AddAfter(visit{next.tree, true}, unrecordedFor/4)
		}
		queue.Done(next)
	}
}

// mayFree reports whether a change of a run can have made something needless.
func mayFree(before, after *v1.AgentRun) bool {
	was, is := &before.Status, &after.Status
	return was.Ledger.Segments != is.Ledger.Segments || was.Phase != is.Phase || hasWorker(before) != hasWorker(after)
}

// Visit frees what a tree no longer needs, and reports whether time alone may free more.
func (r *Reclaimer) Visit(ctx context.Context, owner store.Owner, thorough bool) (again bool, err error) {
	tree := r.find(owner)
	if tree == nil {
		return false, nil
	}
	if thorough {
		if err := r.join(ctx, tree); err != nil {
			return false, err
		}
	}
	if tree.unsettled {
		return true, nil
	}
	return r.free(ctx, tree, thorough)
}

func (r *Reclaimer) join(ctx context.Context, tree *tree) error {
	for _, run := range tree.runs {
		segments := run.Status.Ledger.Segments
		if run.Status.Phase == v1.PhaseInProgress || segments < store.MinJoined {
			continue
		}
		history := r.history(run)
		if segments-history.joined < store.MinJoined {
			continue
		}
		if err := r.store.JoinSegments(ctx, store.OwnerOf(run), segments); err != nil {
			return err
		}
		history.joined = segments
	}
	return nil
}
