package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"agentrun.dev/agentrun/internal/workspace/gitdir"
	"agentrun.dev/agentrun/internal/workspace/layout"
)

const maxHelpers = 7

// Scanner scans one workspace.
type Scanner struct {
	Dir string
	// Repositories are paths that are kept even where an outer one ignores them.
	Repositories []string
	// Warn, if set, hears of what a checkpoint cannot keep as it is. It is called concurrently.
	Warn func(text string)
}

// Warnf calls Warn, if that is set.
func (s Scanner) Warnf(format string, args ...any) {
	if s.Warn != nil {
		s.Warn(fmt.Sprintf(format, args...))
	}
}

// Scan looks at the workspace. It returns previous itself if nothing differs.
func (s Scanner) Scan(ctx context.Context, previous *Snapshot) (*Snapshot, error) {
	w := &walk{Scanner: s, helpers: make(chan struct{}, min(runtime.GOMAXPROCS(0)-1, maxHelpers))}
	return w.visit(ctx, "", previous, scope{})
}

type walk struct {
	Scanner
	// helpers bounds the goroutines that visit directories.
	helpers chan struct{}
}

// scope is what a directory inherits from those around it.
type scope struct {
	// repository is nil outside any work tree.
	repository *repository
	// gitDir is the path of the git directory that this is part of, if inGitDir.
	gitDir   string
	inGitDir bool
	// rulesChanged and indexChanged say which earlier verdicts no longer hold.
	rulesChanged, indexChanged bool
}

func (w *walk) visit(ctx context.Context, dir string, previous *Snapshot, in scope) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := readDir(filepath.Join(w.Dir, dir))
	current := &Snapshot{entries: entries}
	switch {
	case dir != "" && IsGone(err):
	case dir != "" && IsUnreadable(err):
		current.unreadable = true
		w.Warnf("the files in %q are left out, since they cannot be read: %v", dir, errors.Unwrap(err))
	case err != nil:
		return nil, err
	}
	in = w.enter(dir, current, previous.orEmpty(), in)
	if current.rules.present {
		defer in.repository.close(ctx)
	}
	if in.inGitDir {
		current.forgetPackTimes(dir)
	}
	if err := w.judge(ctx, dir, current, previous, in); err != nil {
		return nil, err
	}
	if err := w.descend(ctx, dir, current, previous, in); err != nil {
		return nil, err
	}
	if previous != nil && current.rules == previous.rules && current.unreadable == previous.unreadable && slices.Equal(current.entries, previous.entries) {
		return previous, nil
	}
	current.addUp()
	return current, nil
}

func (s *Snapshot) addUp() {
	for _, e := range s.entries {
		if e.isKept() {
			s.bytes += e.bytes()
			s.nodes += 1 + e.dir.Nodes()
		}
	}
}

// enter notes what kind of directory this is, and returns its entries' scope.
func (w *walk) enter(dir string, current, previous *Snapshot, in scope) scope {
	switch {
	case in.inGitDir:
		return in
	// Within a work tree, what looks like a bare repository is a test's data.
	case filepath.Base(dir) == ".git", in.repository == nil && current.looksBare():
		current.isGitDir = true
		return scope{gitDir: dir, inGitDir: true, rulesChanged: !previous.isGitDir}
	case current.find(".git").kind != 0:
		in.repository = newRepository(w.Scanner, dir)
		current.rules = in.repository.stamps()
		in.indexChanged = current.rules.index != previous.rules.index
	}
	in.rulesChanged = in.rulesChanged || previous.isGitDir || !current.rules.sameRules(previous.rules) ||
		!current.find(".gitignore").sameFile(previous.find(".gitignore").stamp)
	return in
}

// forgetPackTimes leaves a pack's size and inode to tell of a change. Git touches
// a pack whenever it would write an object that is in it, as many a commit does,
// and reading a whole history again takes long.
func (s *Snapshot) forgetPackTimes(dir string) {
	for i, e := range s.entries {
		if gitdir.IsPack(join(dir, e.name)) {
			s.entries[i].changeTime = 0
		}
	}
}

func (s *Snapshot) looksBare() bool {
	return s.find("HEAD").kind == layout.File && s.find("objects").kind == layout.Dir && s.find("refs").kind == layout.Dir
}

func (w *walk) descend(ctx context.Context, dir string, current, previous *Snapshot, in scope) error {
	var (
		visits   sync.WaitGroup
		failOnce sync.Once
		failure  error
	)
	for i := range current.entries {
		e := &current.entries[i]
		if e.kind != layout.Dir || !e.isKept() {
			continue
		}
		visit := func() {
			var err error
			if e.dir, err = w.visit(ctx, join(dir, e.name), previous.find(e.name).dir, in); err != nil {
				failOnce.Do(func() { failure = err })
			}
		}
		select {
		case w.helpers <- struct{}{}:
			visits.Go(func() {
				visit()
				<-w.helpers
			})
		default:
			visit()
		}
	}
	visits.Wait()
	return failure
}

// readDir avoids os.ReadDir, whose allocations would double a large scan's time.
func readDir(path string) ([]entry, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	entries := make([]entry, 0, len(names))
	fd := int(dir.Fd())
	var stat unix.Stat_t
	for _, name := range names {
		if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); IsGone(err) {
			continue
		} else if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: filepath.Join(path, name), Err: err}
		}
		if stamp := stampOf(&stat); stamp.kind != 0 {
			entries = append(entries, entry{name: name, stamp: stamp})
		}
	}
	return entries, nil
}

// IsGone reports whether an error says that a file was removed or replaced
// after it had been seen, as by a background process.
func IsGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EINVAL)
}

// IsUnreadable reports whether an error says that this user can't read a file.
func IsUnreadable(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENAMETOOLONG)
}
