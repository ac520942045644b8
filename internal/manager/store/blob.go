package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"time"
)

const (
	blobFolder = "blobs"
	// slowestUpload, in bytes a second, tells a slow bucket from one that hangs.
	slowestUpload = 256 << 10
)

var blobID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// PutBlob stores content for a tree of runs, and returns its SHA-256.
func (s *Store) PutBlob(ctx context.Context, tree Owner, content io.Reader) (string, error) {
	// The name is known only at the end, so the content waits in a file.
	spool, err := os.CreateTemp("", "blob-")
	if err != nil {
		return "", err
	}
	defer func() { _ = spool.Close() }()
	if err := os.Remove(spool.Name()); err != nil {
		return "", err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(spool, hash), io.LimitReader(content, s.quota.blobs.bytes+1))
	if err != nil {
		return "", err
	}
	id := hex.EncodeToString(hash.Sum(nil))
	key := s.key(tree, blobFolder, id)
	return id, ignoreExisting(s.quota.spend(ctx, key, s.quota.blobs, size, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size/slowestUpload)*time.Second)
		defer cancel()
		return s.bucket.Create(ctx, key, io.NewSectionReader(spool, 0, size))
	}))
}

// CopyBlob writes a blob to w. Whether it was whole is known only at the end.
func (s *Store) CopyBlob(ctx context.Context, tree Owner, id string, w io.Writer) error {
	if !blobID.MatchString(id) {
		return damaged(s.key(tree, blobFolder), errors.New("a blob's id is malformed"))
	}
	key := s.key(tree, blobFolder, id)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(requestTimeout, func() { cancel(context.DeadlineExceeded) })
	defer stalled.Stop()
	reader, err := s.bucket.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(key, errMissing)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(w, hash, progress{stalled}), reader)
	if err := errors.Join(err, reader.Close()); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if hex.EncodeToString(hash.Sum(nil)) != id {
		return damaged(key, errors.New("it is torn or corrupt"))
	}
	return nil
}

// progress puts a timeout off whenever it is written to.
type progress struct{ stalled *time.Timer }

func (p progress) Write(data []byte) (int, error) {
	p.stalled.Reset(requestTimeout)
	return len(data), nil
}
