package overlay

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
)

// applying writes one layer's files. Its user must call close.
type applying struct {
	keeper *Keeper
	skip   func(root, name string) bool
	// mayReplace ends the work if it says no. Until it is asked, files are only added.
	mayReplace func() bool
	targets    map[string]*target
	// failed holds the files that could not be written.
	failed   []string
	failedMu sync.Mutex
}

func (k *Keeper) newApplying(skip func(root, name string) bool) *applying {
	return &applying{keeper: k, skip: skip, mayReplace: func() bool { return true }, targets: map[string]*target{}}
}

func (a *applying) apply(layer io.Reader) error {
	defer func() {
		for _, target := range a.targets {
			target.behind.wait()
		}
	}()
	return readLayer(layer, func(header *tar.Header, content io.Reader) error {
		key := path.Clean(header.Name)
		if err := a.write(key, header, content); errors.Is(err, errRefused) {
			return err
		} else if err != nil {
			a.fail(key, err)
		}
		return nil
	})
}

func (a *applying) fail(key string, err error) {
	a.failedMu.Lock()
	defer a.failedMu.Unlock()
	a.failed = append(a.failed, fmt.Sprintf("%s (%v)", a.keeper.show(key), withoutPath(err)))
}

func (a *applying) write(key string, header *tar.Header, content io.Reader) error {
	dir, name := a.keeper.locate(key)
	if top, _, _ := strings.Cut(key, "/"); name == "" || a.skip(top, name) {
		return nil
	}
	if a.targets[dir] == nil {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		a.targets[dir] = &target{root: root, mayReplace: a.mayReplace, modes: map[string]fs.FileMode{}, behind: startBehind(), failed: a.fail}
	}
	return a.targets[dir].write(name, header, content)
}

// undo puts things back as they were, if nothing has been replaced.
func (a *applying) undo() (err error) {
	for _, target := range a.targets {
		for _, name := range target.added {
			err = errors.Join(err, target.remove(name))
		}
	}
	return err
}

func (a *applying) close() {
	for _, target := range a.targets {
		target.close()
	}
}
