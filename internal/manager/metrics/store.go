package metrics

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"agentrun.dev/agentrun/internal/manager/store"
)

var storeErrors = counterBy("agentrun_store_errors_total", "Requests to the store that failed or timed out.", "operation",
	"create", "open", "list", "remove")

// CountErrors returns a Bucket that counts the failures of another.
func CountErrors(bucket store.Bucket) store.Bucket { return countedBucket{bucket} }

type countedBucket struct{ store.Bucket }

// counted leaves out the answers that the store's callers ask for, and callers that left.
func counted(ctx context.Context, operation string, err error) error {
	if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(context.Cause(ctx), context.Canceled) {
		storeErrors.WithLabelValues(operation).Inc()
	}
	return err
}

func (b countedBucket) Create(ctx context.Context, key string, content io.Reader) error {
	return counted(ctx, "create", b.Bucket.Create(ctx, key, content))
}

func (b countedBucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader, err := b.Bucket.Open(ctx, key)
	return reader, counted(ctx, "open", err)
}

func (b countedBucket) List(ctx context.Context, folder string) ([]store.Item, error) {
	items, err := b.Bucket.List(ctx, folder)
	return items, counted(ctx, "list", err)
}

func (b countedBucket) RemoveAll(ctx context.Context, folder string) error {
	return counted(ctx, "remove", b.Bucket.RemoveAll(ctx, folder))
}

func (b countedBucket) Remove(ctx context.Context, key string) error {
	return counted(ctx, "remove", b.Bucket.Remove(ctx, key))
}

func (b countedBucket) Walk(ctx context.Context, folder string, visit func(store.Item)) error {
	return counted(ctx, "list", b.Bucket.Walk(ctx, folder, visit))
}
