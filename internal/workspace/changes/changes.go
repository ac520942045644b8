// Package changes turns a run's checkpoint into a diff, or into a branch of the
// user's checkout. An agent wrote the checkpoint, so nothing in it is run or obeyed:
// of its repositories only the objects and refs are read, never hooks or settings.
package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Changes are a run's files beside those that it was given. Its user must call Close.
type Changes struct {
	// Parts are in order of path.
	Parts []*Part

	dir   string
	store *objects.Store
	// tree is the latest checkpoint's, or empty.
	tree string
}

// Part is one repository of a workspace, or the files that are in none.
type Part struct {
	// Path is relative to the workspace, whose top is ".".
	Path         string
	IsRepository bool
	// Super is the repository whose submodule this is, or nil.
	Super *Part

	git gitcmd.Git
	// head is a commit, or empty. start and files are trees.
	head, start, files string
}

// Changed reports whether the run has changed the part's files.
func (p *Part) Changed() bool { return p.start != p.files }

// Read unpacks a download in a temporary folder.
func Read(ctx context.Context, header *pb.DownloadResponse_Header, packs io.Reader) (*Changes, error) {
	dir, err := os.MkdirTemp("", "agentrun-changes-")
	if err != nil {
		return nil, err
	}
	c := &Changes{dir: dir, tree: header.GetTree()}
	if err := c.read(ctx, header, packs); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the run's files: %w", err), c.Close())
	}
	return c, nil
}

// Close removes the temporary folder.
func (c *Changes) Close() error { return os.RemoveAll(c.dir) }

func (c *Changes) storeDir() string { return filepath.Join(c.dir, "store") }

func (c *Changes) read(ctx context.Context, header *pb.DownloadResponse_Header, packs io.Reader) (err error) {
	if c.store, err = objects.Create(c.storeDir()); err != nil {
		return err
	}
	for _, pack := range header.GetPacks() {
		if err := c.store.Unpack(ctx, io.LimitReader(packs, pack.GetSize())); err != nil {
			return err
		}
		// This store holds nothing but what the run has chosen to put there.
		if err := c.store.Adopt(ctx, pack.GetNested(), true); err != nil {
			return err
		}
	}
	base, err := c.partsOf(ctx, header.GetBaseTree())
	if err != nil {
		return err
	}
	latest, err := c.partsOf(ctx, header.GetTree())
	if err != nil {
		return err
	}
	// A submodule comes after the repository whose start it needs.
	for _, place := range slices.SortedFunc(maps.Keys(latest), outerFirst) {
		part := latest[place]
		if before := base[place]; before != nil {
			part.start = before.files
		} else {
			part.start = cmp.Or(part.startInSuper(ctx), part.git.Resolve(ctx, snapshot.StartRef+"^{tree}"), emptyTree)
		}
		if part.IsRepository || part.files != emptyTree || part.Changed() {
			c.Parts = append(c.Parts, part)
		}
	}
	return nil
}

// partsOf returns a checkpoint's parts by path.
func (c *Changes) partsOf(ctx context.Context, tree string) (map[string]*Part, error) {
	if tree == "" {
		return nil, nil
	}
	if !gitcmd.IsID(tree) {
		return nil, errors.New("the checkpoint's manifest is invalid")
	}
	entries, err := c.store.List(ctx, tree)
	if err != nil {
		return nil, err
	}
	contents := divide(entries)
	supers, err := c.followGitFiles(ctx, entries, contents)
	if err != nil {
		return nil, err
	}
	parts := map[string]*Part{}
	for place, content := range contents {
		if parts[place], err = c.build(ctx, place, content); err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
	}
	for place, super := range supers {
		parts[place].Super = parts[super]
	}
	return parts, nil
}

func outerFirst(a, b string) int {
	return strings.Compare(strings.TrimPrefix(a+"/", "./"), strings.TrimPrefix(b+"/", "./"))
}

// content is what a checkpoint holds of one part, by paths within it.
type content struct {
	isRepository bool
	files        []objects.Entry
	// gitFiles have paths within the git directory.
	gitFiles []objects.Entry
}

// divide gives each file to the innermost folder around it that has a .git.
func divide(entries []objects.Entry) map[string]*content {
	contents := map[string]*content{".": {}}
	for _, entry := range entries {
		if path.Base(entry.Path) == ".git" {
			contents[path.Dir(entry.Path)] = &content{isRepository: true}
		}
	}
	for _, entry := range entries {
		if entry.Kind == layout.Dir {
			continue
		}
		top := path.Dir(entry.Path)
		for contents[top] == nil {
			top = path.Dir(top)
		}
		if top != "." {
			entry.Path = entry.Path[len(top)+1:]
		}
		contents[top].add(entry)
	}
	return contents
}
