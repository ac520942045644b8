package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/cache"
)

// ErrOverLimit means that a run or a tree has stored all that it may.
var ErrOverLimit = errors.New("a storage limit is reached")

// Limits bound what can be stored, in bytes.
type Limits struct {
	Transcript int64
	TreeFiles  int64
	// Namespace bounds all runs of a namespace together. Zero leaves that to the volume's size.
	Namespace int64
}

const (
	// recountAfter bounds how long other replicas' writes go uncounted.
	recountAfter   = 10 * time.Minute
	countedFolders = 4096
)

// allowance bounds some folders of an owner together.
type allowance struct {
	name    string
	bytes   int64
	folders []string
}

func (a allowance) exceeded() error {
	return fmt.Errorf("%w: the operator's %s is %d bytes", ErrOverLimit, a.name, a.bytes)
}

// quota keeps count of folders' sizes, so that a write needs no listing.
type quota struct {
	store             *Store
	transcript, blobs allowance
	sizes             *cache.LRUExpireCache
}

type counted struct {
	owner     Owner
	allowance string
}

func newQuota(store *Store, limits Limits) *quota {
	return &quota{
		store:      store,
		transcript: allowance{"max-transcript-size", limits.Transcript, []string{transcriptFolder, joinedFolder}},
		blobs:      allowance{"max-tree-files-size", limits.TreeFiles, []string{blobFolder}},
		sizes:      cache.NewLRUExpireCache(countedFolders),
	}
}

// spend calls write if an owner and its namespace have room for size more bytes. Like
// write, it returns fs.ErrExist for a key that is taken, so that a repeat needs no room.
func (q *quota) spend(ctx context.Context, owner Owner, key string, allowed allowance, size int64, write func() error) error {
	used, err := q.size(ctx, owner, allowed)
	if err == nil && used.Load()+size > allowed.bytes {
		// The count may include what another replica has freed since.
		q.forget(owner, allowed)
		used, err = q.size(ctx, owner, allowed)
	}
	if err != nil {
		return err
	}
	if used.Add(size) > allowed.bytes {
		err = q.refuse(ctx, key, allowed.exceeded())
	} else if err = q.store.shares.admit(ctx, owner.Namespace, size); err != nil {
		err = q.refuse(ctx, key, err)
	} else if err = write(); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fullError("no space is left on its volume")
	}
	if err != nil {
		used.Add(-size)
		return err
	}
	q.store.shares.wrote(owner.Namespace, size)
	return nil
}

func (q *quota) refuse(ctx context.Context, key string, why error) error {
	return cmp.Or(q.checkAbsent(ctx, key), why)
}

// left counts afresh how much of an allowance an owner has not used.
func (q *quota) left(ctx context.Context, owner Owner, allowed allowance) (int64, error) {
	q.forget(owner, allowed)
	used, err := q.size(ctx, owner, allowed)
	if err != nil {
		return 0, err
	}
	return allowed.bytes - used.Load(), nil
}

func (q *quota) forget(owner Owner, allowed allowance) { q.sizes.Remove(counted{owner, allowed.name}) }

func (q *quota) checkAbsent(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reader, err := q.store.bucket.Open(ctx, key)
	switch {
	case err == nil:
		return cmp.Or(reader.Close(), fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func (q *quota) size(ctx context.Context, owner Owner, allowed allowance) (*atomic.Int64, error) {
	if cached, ok := q.sizes.Get(counted{owner, allowed.name}); ok {
		return cached.(*atomic.Int64), nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	used := &atomic.Int64{}
	var listings errgroup.Group
	for _, folder := range allowed.folders {
		listings.Go(func() error {
			items, err := q.store.bucket.List(ctx, q.store.key(owner, folder))
			for _, item := range items {
				used.Add(item.Size)
			}
			return err
		})
	}
	if err := listings.Wait(); err != nil {
		return nil, err
	}
	q.sizes.Add(counted{owner, allowed.name}, used, recountAfter)
	return used, nil
}
