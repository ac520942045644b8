package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// ErrOverLimit means that a run or a tree has stored all that it may.
var ErrOverLimit = errors.New("a storage limit is reached")

// Limits bound what one run or tree can store, in bytes.
type Limits struct {
	Transcript int64
	TreeFiles  int64
}

const (
	// recountAfter bounds how long other replicas' writes go uncounted.
	recountAfter   = 10 * time.Minute
	countedFolders = 4096
)

type allowance struct {
	name  string
	bytes int64
}

// quota keeps count of folders' sizes, so that a write needs no listing.
type quota struct {
	bucket            Bucket
	transcript, blobs allowance
	sizes             *cache.LRUExpireCache
}

func newQuota(bucket Bucket, limits Limits) *quota {
	return &quota{
		bucket:     bucket,
		transcript: allowance{"max-transcript-size", limits.Transcript},
		blobs:      allowance{"max-tree-files-size", limits.TreeFiles},
		sizes:      cache.NewLRUExpireCache(countedFolders),
	}
}

// spend calls write if the folder of key has room for size more bytes. Like write,
// it returns fs.ErrExist for a key that is taken, so that a repeat needs no room.
func (q *quota) spend(ctx context.Context, key string, allowed allowance, size int64, write func() error) error {
	used, err := q.size(ctx, path.Dir(key))
	if err != nil {
		return err
	}
	if used.Add(size) > allowed.bytes {
		err = cmp.Or(q.checkAbsent(ctx, key), fmt.Errorf("%w: the operator's %s is %d bytes", ErrOverLimit, allowed.name, allowed.bytes))
	} else {
		err = write()
	}
	if err != nil {
		used.Add(-size)
	}
	return err
}

func (q *quota) checkAbsent(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reader, err := q.bucket.Open(ctx, key)
	switch {
	case err == nil:
		return cmp.Or(reader.Close(), fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func (q *quota) size(ctx context.Context, folder string) (*atomic.Int64, error) {
	if cached, ok := q.sizes.Get(folder); ok {
		return cached.(*atomic.Int64), nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	items, err := q.bucket.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	used := &atomic.Int64{}
	for _, item := range items {
		used.Add(item.Size)
	}
	q.sizes.Add(folder, used, recountAfter)
	return used, nil
}
