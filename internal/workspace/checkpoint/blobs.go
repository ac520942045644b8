package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"google.golang.org/protobuf/proto"
)

const maxMessageBytes = 16 << 20

// Blobs stores immutable bytes under their SHA-256, for all runs of one tree.
type Blobs interface {
	Put(ctx context.Context, content io.ReadSeeker) (id string, err error)
	// Get's error wraps fs.ErrNotExist if there is no such blob.
	Get(ctx context.Context, id string) (io.ReadCloser, error)
}

func putMessage(ctx context.Context, blobs Blobs, message proto.Message) (string, error) {
	data, err := proto.Marshal(message)
	if err != nil {
		return "", err
	}
	return blobs.Put(ctx, bytes.NewReader(data))
}

func getMessage(ctx context.Context, blobs Blobs, id string) (data []byte, err error) {
	err = UseBlob(ctx, blobs, id, func(blob io.Reader) error {
		if data, err = io.ReadAll(io.LimitReader(blob, maxMessageBytes)); err != nil {
			return err
		}
		if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != id {
			return errors.New("its content does not match its id")
		}
		return nil
	})
	return data, err
}

// UseBlob downloads a blob for use. It blames use's failure on the blob, unless the download was what failed.
func UseBlob(ctx context.Context, blobs Blobs, id string, use func(io.Reader) error) error {
	if !isBlobID(id) {
		return damaged(fmt.Errorf("%q is not the id of a blob", id))
	}
	blob, err := blobs.Get(ctx, id)
	if err == nil {
		defer blob.Close()
		download := &download{Reader: blob}
		if err := use(download); err != nil && download.err == nil {
			return blame(ctx, fmt.Errorf("blob %s: %w", id, err))
		}
		err = download.err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(fmt.Errorf("blob %s is missing", id))
	}
	return err
}

// blame takes an error for damage, unless the work was called off.
func blame(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return damaged(err)
}

// download remembers why reading failed.
type download struct {
	io.Reader
	err error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && err != io.EOF {
		d.err = err
	}
	return n, err
}
