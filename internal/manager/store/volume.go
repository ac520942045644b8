package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// partialPrefix marks files that are still being written.
	partialPrefix  = ".partial-"
	abandonedAfter = time.Hour
)

// volume is a Bucket in a folder. It stands in for gocloud's file driver, which
// never calls fsync and creates exclusively only within one process.
type volume struct{ root string }

func openVolume(root string) (Bucket, error) {
	if _, err := os.Stat(root); err != nil {
		return nil, fmt.Errorf("the store's folder: %w", err)
	}
	return volume{root}, nil
}

func (v volume) Create(_ context.Context, key string, content io.Reader) error {
	path := filepath.Join(v.root, key)
	dir := filepath.Dir(path)
	if err := makeDir(dir); err != nil {
		return err
	}
	partial, err := os.CreateTemp(dir, partialPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	_, err = io.Copy(partial, content)
	if err := cmp.Or(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name is taken. The folder is synced
	// then too, since whoever took the name may have crashed before doing so.
	linkErr := os.Link(partial.Name(), path)
	if err := syncDir(dir); err != nil {
		return err
	}
	return linkErr
}

// makeDir is os.MkdirAll that outlasts a power cut.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

func (v volume) Open(_ context.Context, key string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(v.root, key))
}

func (v volume) List(_ context.Context, folder string) ([]Item, error) {
	entries, err := os.ReadDir(filepath.Join(v.root, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	items := make([]Item, 0, len(entries))
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(entry.Name(), partialPrefix) {
			items = append(items, Item{Name: entry.Name(), Size: info.Size(), Modified: info.ModTime()})
		} else if time.Since(info.ModTime()) > abandonedAfter {
			// A crash left it. If its writer does live, that write fails and is repeated.
			_ = os.Remove(filepath.Join(v.root, folder, entry.Name()))
		}
	}
	return items, nil
}

func (v volume) Walk(ctx context.Context, folder string, visit func(Item)) error {
	return fs.WalkDir(os.DirFS(filepath.Join(v.root, folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				visit(Item{Name: name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
		// What is removed during the walk no longer counts.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
}

// Space leaves out the blocks that the file system keeps for root. Where files have no limit, it gives none.
func (v volume) Space() (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(v.root, &stat); err != nil {
		return Space{}, err
	}
	block := uint64(stat.Bsize) //nolint:gosec // A block's size is positive.
	return Space{
		Total: Amount{Bytes: signed((stat.Blocks - stat.Bfree + stat.Bavail) * block), Files: signed(stat.Files)},
		Free:  Amount{Bytes: signed(stat.Bavail * block), Files: signed(stat.Ffree)},
	}, nil
}

// signed leaves room for sums, since some network file systems claim exabytes.
func signed(n uint64) int64 { return int64(min(n, 1<<60)) } //nolint:gosec // It is bounded.

func (v volume) Remove(_ context.Context, key string) error {
	if err := os.Remove(filepath.Join(v.root, key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (v volume) RemoveAll(_ context.Context, folder string) error {
	return os.RemoveAll(filepath.Join(v.root, folder))
}
