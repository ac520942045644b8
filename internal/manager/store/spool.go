package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"

	"golang.org/x/sync/semaphore"
)

// spoolBytes bounds all spools together, within the limit of the manager's /tmp.
const spoolBytes = 3 << 30

var errSpoolsFull = errors.New("too many large uploads are under way")

// PutBlob stores content whose SHA-256 is not known yet, and returns that. The content
// waits in a temporary file meanwhile, but only as much of it as the tree has room for.
func (s *Store) PutBlob(ctx context.Context, tree Owner, content io.Reader) (string, error) {
	room, err := s.quota.left(ctx, tree, s.quota.blobs)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "blob-")
	if err != nil {
		return "", err
	}
	waiting := &spool{file: file, room: room, budget: s.spools}
	defer waiting.close()
	if err := os.Remove(file.Name()); err != nil {
		return "", err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(waiting, hash), io.LimitReader(content, s.quota.blobs.bytes+1))
	if err != nil {
		return "", err
	}
	id := hex.EncodeToString(hash.Sum(nil))
	if size > room {
		return id, ignoreExisting(s.quota.refuse(ctx, s.key(tree, blobFolder, id), s.quota.blobs.exceeded()))
	}
	return id, s.WriteBlob(ctx, tree, id, size, io.NewSectionReader(file, 0, size))
}

// spool keeps what is written to it until that exceeds its room. The rest is still
// taken, since only its hash can tell whether the blob is stored already.
type spool struct {
	file       *os.File
	budget     *semaphore.Weighted
	room       int64
	seen, held int64
}

func (s *spool) Write(data []byte) (int, error) {
	size := int64(len(data))
	if s.seen += size; s.seen > s.room {
		return len(data), nil
	}
	// Spools that waited for each other's bytes would wait for ever.
	if !s.budget.TryAcquire(size) {
		return 0, errSpoolsFull
	}
	s.held += size
	return s.file.Write(data)
}

func (s *spool) close() {
	_ = s.file.Close()
	s.budget.Release(s.held)
}
