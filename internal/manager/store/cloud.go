package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const (
	// partBytes is the smallest part that S3 takes. The drivers' own are up to 16 MiB,
	// and GCS allocates one for each write, however small.
	partBytes     = 5 << 20
	parallelParts = 2
	// largeUploads bounds how many objects above largeBytes are buffered at one time.
	largeUploads = 8
	largeBytes   = 1 << 20
)

// cloud is a Bucket on S3, GCS or Azure.
type cloud struct {
	bucket *blob.Bucket
	scheme string
	large  *semaphore.Weighted
}

func newCloud(bucket *blob.Bucket, scheme string) cloud {
	return cloud{bucket: bucket, scheme: scheme, large: semaphore.NewWeighted(largeUploads)}
}

func (c cloud) Create(ctx context.Context, key string, content io.Reader) error {
	options := &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: true, BufferSize: partBytes, MaxConcurrency: parallelParts}
	size := int64(partBytes)
	if sized, ok := content.(interface{ Size() int64 }); ok {
		size = sized.Size()
	}
	if size < partBytes && c.scheme != "s3" {
		// With a byte to spare, the driver sees the end and needs only one request.
		options.BufferSize = int(size) + 1
	}
	if size > largeBytes {
		if err := c.large.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.large.Release(1)
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	if _, cannotFail := content.(*bytes.Reader); !cannotFail {
		content = abortingReader{content, abort}
	}
	err := c.bucket.Upload(ctx, key, content, options)
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return fmt.Errorf("%s: %w", key, fs.ErrExist)
	}
	return err
}

// abortingReader keeps a driver from storing what it had read before a failure.
type abortingReader struct {
	io.Reader
	abort func()
}

func (r abortingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		r.abort()
	}
	return n, err
}

func (c cloud) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader, err := c.bucket.NewReader(ctx, key, nil)
	if isNoSuchObject(err) {
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	}
	return reader, err
}

func (c cloud) List(ctx context.Context, folder string) ([]Item, error) {
	var items []Item
	err := c.each(ctx, &blob.ListOptions{Prefix: folder + "/", Delimiter: "/"}, func(object *blob.ListObject) {
		items = append(items, Item{Name: path.Base(object.Key), Size: object.Size, Modified: object.ModTime})
	})
	return items, err
}

func (c cloud) Walk(ctx context.Context, folder string, visit func(Item)) error {
	return c.each(ctx, &blob.ListOptions{Prefix: folder + "/"}, func(object *blob.ListObject) {
		visit(Item{Name: strings.TrimPrefix(object.Key, folder+"/"), Size: object.Size, Modified: object.ModTime})
	})
}

func (cloud) Space() (Space, error) { return Space{}, nil }

func (c cloud) Remove(ctx context.Context, key string) error {
	if err := c.bucket.Delete(ctx, key); !isNoSuchObject(err) {
		return err
	}
	return nil
}

func (c cloud) RemoveAll(ctx context.Context, folder string) error {
	var removals errgroup.Group
	removals.SetLimit(parallelRequests)
	listErr := c.each(ctx, &blob.ListOptions{Prefix: folder + "/"}, func(object *blob.ListObject) {
		removals.Go(func() error { return c.Remove(ctx, object.Key) })
	})
	if err := removals.Wait(); err != nil {
		return err
	}
	return listErr
}

func (c cloud) each(ctx context.Context, options *blob.ListOptions, visit func(*blob.ListObject)) error {
	for objects := c.bucket.List(options); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A broken connection's error may wrap io.EOF, and is no end of the list.
			return nil
		}
		if err != nil {
			return err
		}
		visit(object)
	}
}
