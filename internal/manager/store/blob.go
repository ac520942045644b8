package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"
	"regexp"
	"sync/atomic"
	"time"
)

const (
	blobFolder = "blobs"
	// slowestUpload, in bytes a second, tells a slow bucket from one that hangs.
	slowestUpload = 256 << 10
)

var blobID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// ErrWrongContent refuses a blob that is not what its sender announced.
var ErrWrongContent = errors.New("the blob does not have the SHA-256 and size that were announced")

// WriteBlob stores content for a tree of runs, under its SHA-256. Nothing is read unless
// there is room for it, and nothing is stored unless it has that id and size.
func (s *Store) WriteBlob(ctx context.Context, tree Owner, id string, size int64, content io.Reader) error {
	if !blobID.MatchString(id) || size < 0 {
		return ErrWrongContent
	}
	key := s.key(tree, blobFolder, id)
	return ignoreExisting(s.quota.spend(ctx, tree, key, s.quota.blobs, min(size, s.quota.blobs.bytes+1), func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size/slowestUpload)*time.Second)
		defer cancel()
		checked := &checkedReader{content: io.LimitReader(content, size+1), id: id, size: size, hash: sha256.New()}
		err := s.bucket.Create(ctx, key, checked)
		// A driver may report a failure to read as its own.
		if failure := checked.failure.Load(); failure != nil {
			return *failure
		}
		return err
	}))
}

// checkedReader fails in place of its end, unless it has read the announced content.
type checkedReader struct {
	content    io.Reader
	id         string
	size, read int64
	hash       hash.Hash
	failure    atomic.Pointer[error]
}

func (r *checkedReader) Size() int64 { return r.size }

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.read += int64(n)
	r.hash.Write(p[:n])
	if err == io.EOF && (r.read != r.size || hex.EncodeToString(r.hash.Sum(nil)) != r.id) {
		err = ErrWrongContent
	}
	if err != nil && err != io.EOF {
		r.failure.Store(&err)
	}
	return n, err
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
	reader, err := s.openOwnOrShared(ctx, tree, id)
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

// openOwnOrShared looks among the tree's own first: a blob leaves those only once it is shared.
func (s *Store) openOwnOrShared(ctx context.Context, tree Owner, id string) (io.ReadCloser, error) {
	reader, err := s.bucket.Open(ctx, s.key(tree, blobFolder, id))
	if !errors.Is(err, fs.ErrNotExist) {
		return reader, err
	}
	shared, listErr := s.sharedOwners(ctx, tree)
	for i := 0; i < len(shared) && errors.Is(err, fs.ErrNotExist); i++ {
		reader, err = s.bucket.Open(ctx, s.key(shared[i], blobFolder, id))
	}
	return reader, cmp.Or(listErr, err)
}

// progress puts a timeout off whenever it is written to.
type progress struct{ stalled *time.Timer }

func (p progress) Write(data []byte) (int, error) {
	p.stalled.Reset(requestTimeout)
	return len(data), nil
}
