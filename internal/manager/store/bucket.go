package store

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"time"

	"gocloud.dev/blob"
)

// Bucket holds objects that are written once. Keys are paths with slashes.
type Bucket interface {
	// Create returns once the whole object is durable, or fs.ErrExist if the key is taken.
	// If content has a Size method, buffers are made to fit.
	Create(ctx context.Context, key string, content io.Reader) error
	// Open returns fs.ErrNotExist if there is no such object.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns what stands directly in a folder, in order of name.
	List(ctx context.Context, folder string) ([]Item, error)
	// Walk visits every object below a folder, named by its path from there.
	Walk(ctx context.Context, folder string, visit func(Item)) error
	// Space returns the size of the volume. A cloud bucket's is zero.
	Space() (Space, error)
	// Remove removes one object, which need not exist.
	Remove(ctx context.Context, key string) error
	// RemoveAll removes a folder with all that it holds.
	RemoveAll(ctx context.Context, folder string) error
}

// Item is an object or a folder.
type Item struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Amount is a measure of storage. A volume can run out of either part.
type Amount struct{ Bytes, Files int64 }

// Space is how large a volume is, and how much of it is left.
type Space struct{ Total, Free Amount }

// OpenBucket opens a file:// URL as a folder on a volume, and any other through
// the gocloud.dev/blob driver that is registered for its scheme.
func OpenBucket(ctx context.Context, address string) (Bucket, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("the store's URL: %w", err)
	}
	if parsed.Scheme == "file" {
		return openVolume(parsed.Path)
	}
	bucket, err := blob.OpenBucket(ctx, address)
	if err != nil {
		return nil, err
	}
	return newCloud(bucket, parsed.Scheme), nil
}
