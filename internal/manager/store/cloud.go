package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

// cloud is a Bucket on S3, GCS or Azure.
type cloud struct{ bucket *blob.Bucket }

func openCloud(ctx context.Context, address string) (Bucket, error) {
	bucket, err := blob.OpenBucket(ctx, address)
	if err != nil {
		return nil, err
	}
	return cloud{bucket}, nil
}

func (c cloud) Create(ctx context.Context, key string, content io.Reader) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	if _, cannotFail := content.(*bytes.Reader); !cannotFail {
		content = abortingReader{content, abort}
	}
	err := c.bucket.Upload(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: true})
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
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	}
	return reader, err
}

func (c cloud) List(ctx context.Context, folder string) ([]Item, error) {
	var items []Item
	err := c.each(ctx, &blob.ListOptions{Prefix: folder + "/", Delimiter: "/"}, func(object *blob.ListObject) {
		items = append(items, Item{Name: path.Base(object.Key), Size: object.Size})
	})
	return items, err
}

func (c cloud) RemoveAll(ctx context.Context, folder string) error {
	var removals errgroup.Group
	removals.SetLimit(parallelRequests)
	listErr := c.each(ctx, &blob.ListOptions{Prefix: folder + "/"}, func(object *blob.ListObject) {
		removals.Go(func() error {
			if err := c.bucket.Delete(ctx, object.Key); gcerrors.Code(err) != gcerrors.NotFound {
				return err
			}
			return nil
		})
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
