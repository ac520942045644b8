package store

import (
	"context"
	"fmt"
	"io"
	"net/url"
)

// Bucket holds objects that are written once. Keys are paths with slashes.
type Bucket interface {
	// Create returns once the whole object is durable, or fs.ErrExist if the key is taken.
	Create(ctx context.Context, key string, content io.Reader) error
	// Open returns fs.ErrNotExist if there is no such object.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns what stands directly in a folder, in order of name.
	List(ctx context.Context, folder string) ([]Item, error)
	// RemoveAll removes a folder with all that it holds.
	RemoveAll(ctx context.Context, folder string) error
}

// Item is an object or a folder.
type Item struct {
	Name string
	Size int64
}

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
	return openCloud(ctx, address)
}
