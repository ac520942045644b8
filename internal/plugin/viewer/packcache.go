package viewer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// What is beyond any of these goes at the next download, the least lately used first.
const (
	maxCachedPacks = 64
	maxCacheBytes  = 4 << 30
	cacheLifetime  = 7 * 24 * time.Hour
)

var packName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// packCache keeps checkpoints' packs under their SHA-256. Nearly all of a checkpoint
// is in the one before, or in its parent's, so a second download brings little.
// A cache that cannot be read or written only makes a download slower.
type packCache struct {
	dir string
	// held are open, so that another process cannot remove one that the gateway has left out.
	held map[string]*os.File
}

func openPackCache(dir string) *packCache {
	c := &packCache{dir: dir, held: map[string]*os.File{}}
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range files {
		path := filepath.Join(dir, info.Name())
		if size += info.Size(); i >= maxCachedPacks || size > maxCacheBytes || time.Since(info.ModTime()) > cacheLifetime {
			_ = os.Remove(path)
		} else if !packName.MatchString(info.Name()) {
			continue
		} else if file, err := os.Open(path); err == nil {
			c.held[info.Name()] = file
		}
	}
	return c
}

func (c *packCache) close() {
	for _, file := range c.held {
		_ = file.Close()
	}
}

// assemble writes every pack of a download, taking from sent those that it does not hold.
func (c *packCache) assemble(header *pb.DownloadResponse_Header, sent io.Reader, to io.Writer) error {
	for _, pack := range header.GetPacks() {
		blob := pack.GetBlob()
		var err error
		if c.held[blob] != nil {
			err = c.replay(blob, to)
		} else {
			err = c.keep(blob, io.LimitReader(sent, pack.GetSize()), to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *packCache) replay(blob string, to io.Writer) error {
	file := c.held[blob]
	// It is checked first, since git would stop at the damage and never let it be found.
	if digest, err := copyAndHash(io.Discard, file); err != nil || digest != blob {
		return errors.Join(fmt.Errorf("the cached %s was damaged: try again", file.Name()), file.Close(), os.Remove(file.Name()))
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(to, file)
	return err
}

func (c *packCache) keep(blob string, pack io.Reader, to io.Writer) error {
	var file *os.File
	err := os.MkdirAll(c.dir, 0o700)
	if err == nil {
		file, err = os.CreateTemp(c.dir, "partial-")
	}
	if err != nil {
		_, err = io.Copy(to, pack)
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	spare := &forgivingWriter{to: file}
	digest, err := copyAndHash(io.MultiWriter(spare, to), pack)
	if errors.Join(file.Close(), spare.err, err) == nil && digest == blob {
		_ = os.Rename(file.Name(), filepath.Join(c.dir, digest))
	}
	return err
}

func copyAndHash(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(hash, to), from)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// forgivingWriter keeps its failure, such as a full disk, from stopping a copy.
type forgivingWriter struct {
	to  io.Writer
	err error
}

func (w *forgivingWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.to.Write(p)
	}
	return len(p), nil
}
