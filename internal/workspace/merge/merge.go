// Package merge brings a child's changes three-way into its parent's files.
//
// It never writes in a .git: that leaves the parent's index, branches and stash
// alone, and keeps a child from planting hooks or configuration there.
package merge

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Changes is what a child did to its files.
type Changes struct {
	child        string
	base, theirs map[string]objects.Entry
	// removed and written are in the order in which they can be carried out.
	removed, written         []objects.Entry
	newRepositories, leftOut []string
	baseTree, theirTree      string
}

// Compare returns the changes between two checkpoints.
func Compare(child string, base, theirs checkpoint.Files) *Changes {
	c := &Changes{child: child, base: byPath(base.Entries), theirs: byPath(theirs.Entries), baseTree: base.Tree, theirTree: theirs.Tree}
	for _, old := range slices.Backward(base.Entries) {
		switch now, exists := c.theirs[old.Path]; {
		case exists && isDir(now) == isDir(old), inGitDir(old.Path):
		case !exists && theirs.LeftOut[old.Path]:
			c.leftOut = append(c.leftOut, old.Path)
		case exists || !isBelow(old.Path, theirs.LeftOut):
			c.removed = append(c.removed, old)
		}
	}
	for _, now := range theirs.Entries {
		switch old, existed := c.base[now.Path]; {
		case now != old && !inGitDir(now.Path):
			c.written = append(c.written, now)
		case !existed && path.Base(now.Path) == ".git":
			c.newRepositories = append(c.newRepositories, path.Dir(now.Path))
		}
	}
	for _, layer := range theirs.Overlay.GetLayers() {
		if !slices.ContainsFunc(base.Overlay.GetLayers(), func(old *pb.Overlay_Layer) bool { return old.GetBlob() == layer.GetBlob() }) {
			c.leftOut = append(c.leftOut, layer.GetIgnoredPaths()...)
		}
	}
	slices.Sort(c.leftOut)
	c.leftOut = slices.Compact(c.leftOut)
	return c
}

// Bytes returns the most that applying the changes adds to the files.
func (c *Changes) Bytes() (bytes int64) {
	for _, entry := range c.written {
		bytes += entry.Size
	}
	return bytes
}

// Apply merges the changes into the files in dir. The store holds their content,
// and ourTree puts that of dir there too.
func (c *Changes) Apply(ctx context.Context, store *objects.Store, dir string, ourTree func(context.Context) (string, error)) (*Result, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	m := &merger{
		Changes: c, store: store, files: files{root},
		result: &Result{Child: c.child, newRepositories: c.newRepositories, leftOut: c.leftOut},
		dirs:   map[string]string{".": "."}, setAside: map[string]bool{},
	}
	if err := m.followOurRenames(ctx, ourTree); err != nil {
		return nil, err
	}
	if err := m.followTheirRenames(ctx); err != nil {
		return nil, err
	}
	for _, old := range c.removed {
		if err := m.remove(old); err != nil {
			return nil, err
		}
	}
	for _, now := range c.written {
		if err := m.write(ctx, now); err != nil {
			return nil, err
		}
	}
	return m.result, store.Extract(ctx, dir, m.extract)
}

// merger is the state of one Apply.
type merger struct {
	*Changes
	store  *objects.Store
	files  files
	result *Result
	// extract is what remains to be written, at its place in the parent's files.
	extract []objects.Entry
	// dirs says where each of the child's directories is in the parent's files.
	dirs     map[string]string
	setAside map[string]bool
}

func (m *merger) conflict(path, childPath, description string) {
	m.result.Conflicts = append(m.result.Conflicts,
		&pb.MergeLog_Conflict{Path: []byte(path), ChildPath: []byte(childPath), Description: description})
}

func byPath(entries []objects.Entry) map[string]objects.Entry {
	paths := make(map[string]objects.Entry, len(entries))
	for _, entry := range entries {
		paths[entry.Path] = entry
	}
	return paths
}

func isDir(entry objects.Entry) bool { return entry.Kind == layout.Dir }

func isBelow(file string, dirs map[string]bool) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if dirs[dir] {
			return true
		}
	}
	return false
}

// inGitDir ignores case, as some file systems do.
func inGitDir(file string) bool {
	return strings.Contains(strings.ToLower("/"+file+"/"), "/.git/")
}
