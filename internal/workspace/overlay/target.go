package overlay

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
)

// chunk holds a small file until it is written, or a part of a larger one.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

var errRefused = errors.New("nothing may be replaced")

// target is a folder that nothing written to it can lead out of.
type target struct {
	root *os.Root
	// mayReplace is asked before anything is changed that is there already.
	mayReplace func() bool
	// added holds what was not there before, each folder before what it holds.
	added []string
	// modes holds the folders that are writable until close gives them these modes.
	modes map[string]fs.FileMode
	// inner is the last file's folder, held open, since root walks a whole path for each call.
	inner     *os.Root
	innerName string
	behind    *behind
	// failed hears, on any goroutine, of a file that was created and could not be filled.
	failed func(key string, err error)
}

func (t *target) write(name string, header *tar.Header, content io.Reader) error {
	removed, mode := header.PAXRecords[removedRecord] != "", header.FileInfo().Mode()
	if !removed && mode.IsRegular() {
		// Nearly always, nothing is in the way.
		if err := t.create(name, header, content); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	present, err := t.root.Lstat(name)
	if removed && err != nil {
		return nil //nolint:nilerr // It is not there.
	}
	if present != nil && !t.mayReplace() {
		return errRefused
	}
	if err := t.open(path.Dir(name)); err != nil {
		return err
	}
	if present != nil && (removed || !present.IsDir() || !mode.IsDir()) {
		if err := t.remove(name); err != nil || removed {
			return err
		}
	}
	switch {
	case mode.IsDir():
		err := t.open(name)
		t.modes[name] = mode.Perm()
		return err
	case mode&fs.ModeSymlink != 0:
		t.added = append(t.added, name)
		return t.root.Symlink(header.Linkname, name)
	}
	return t.create(name, header, content)
}

// create makes a regular file. If the name is taken, it returns fs.ErrExist and has read no content.
func (t *target) create(name string, header *tar.Header, content io.Reader) error {
	dir, base := path.Dir(name), path.Base(name)
	if t.inner == nil || t.innerName != dir {
		t.closeInner()
		err := t.open(dir)
		if err == nil {
			t.inner, err = t.root.OpenRoot(dir)
		}
		if t.innerName = dir; err != nil {
			return err
		}
	}
	file, err := t.inner.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	t.added = append(t.added, name)
	inner, buffer := t.inner, chunks.Get().(*chunk)
	finish := func(err error) error {
		chunks.Put(buffer)
		return errors.Join(err, file.Chmod(header.FileInfo().Mode().Perm()), file.Close(), inner.Chtimes(base, header.ModTime, header.ModTime))
	}
	if header.Size > int64(len(buffer)) {
		// The file's own ReadFrom would allocate a buffer each time.
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer[:])
		return finish(err)
	}
	if _, err := io.ReadFull(content, buffer[:header.Size]); err != nil {
		return finish(err)
	}
	t.behind.do(func() {
		_, err := file.Write(buffer[:header.Size])
		if err := finish(err); err != nil {
			t.failed(path.Clean(header.Name), err)
		}
	})
	return nil
}

func (t *target) closeInner() {
	if inner := t.inner; inner != nil {
		t.behind.do(func() { _ = inner.Close() })
		t.inner = nil
	}
}

// open makes a folder exist and be writable. Go's module cache, for one, is read-only.
func (t *target) open(dir string) error {
	if _, opened := t.modes[dir]; opened || dir == "." {
		return nil
	}
	info, err := t.root.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := cmp.Or(t.open(path.Dir(dir)), t.root.Mkdir(dir, 0o700)); err != nil {
			return err
		}
		t.modes[dir], t.added = 0o755, append(t.added, dir)
		return nil
	} else if err != nil {
		return err
	}
	if t.modes[dir] = info.Mode().Perm(); info.Mode().Perm()&0o700 == 0o700 {
		return nil
	}
	return t.root.Chmod(dir, 0o700)
}

func (t *target) remove(name string) error {
	t.closeInner()
	t.behind.wait()
	_ = fs.WalkDir(t.root.FS(), name, func(inner string, entry fs.DirEntry, err error) error {
		if info, statErr := t.root.Lstat(inner); err == nil && statErr == nil && entry.IsDir() {
			if !info.IsDir() {
				return fs.SkipDir
			}
			delete(t.modes, inner)
			_ = t.root.Chmod(inner, 0o700)
		}
		return nil
	})
	return t.root.RemoveAll(name)
}

// close sets the modes from the inside out, since a folder's may bar the way in.
func (t *target) close() {
	t.closeInner()
	t.behind.stop()
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(t.modes))) {
		if info, err := t.root.Stat(dir); err == nil && info.Mode().Perm() != t.modes[dir] {
			_ = t.root.Chmod(dir, t.modes[dir])
		}
	}
	_ = t.root.Close()
}
