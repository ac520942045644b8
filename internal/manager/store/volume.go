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
)

// partialPrefix marks files that are still being written.
const partialPrefix = ".partial-"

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
		if strings.HasPrefix(entry.Name(), partialPrefix) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		items = append(items, Item{Name: entry.Name(), Size: info.Size()})
	}
	return items, nil
}

func (v volume) RemoveAll(_ context.Context, folder string) error {
	return os.RemoveAll(filepath.Join(v.root, folder))
}
