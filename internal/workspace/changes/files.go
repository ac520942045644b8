package changes

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
)

// workspaceRoot is where a pod has the workspace, so that a path can be given as the agent wrote it.
const workspaceRoot = "/workspace"

// Selection is one file or folder of a run's workspace. It is good until its Changes are closed.
type Selection struct {
	// Name is the last part of its path.
	Name  string
	IsDir bool
	// LeftOut are the paths within it that are not copied, because they could act on the user's
	// machine: a .git has hooks and settings that git runs, and a link may lead anywhere.
	LeftOut []string

	changes *Changes
	// entries have paths within the selection, and "." for a file itself.
	entries []objects.Entry
}

// Select finds a path, relative to the workspace or under /workspace, in the run's latest files.
func (c *Changes) Select(ctx context.Context, place string) (*Selection, error) {
	place, err := withinWorkspace(place)
	if err != nil {
		return nil, err
	}
	if c.tree == "" {
		return nil, errors.New("the run has stored no files")
	}
	all, err := c.store.List(ctx, c.tree)
	if err != nil {
		return nil, err
	}
	s := &Selection{Name: path.Base(path.Join(workspaceRoot, place)), IsDir: true, changes: c}
	if place != "." {
		i := slices.IndexFunc(all, func(entry objects.Entry) bool { return entry.Path == place })
		switch {
		case i < 0:
			return nil, fmt.Errorf("%q is not among the run's stored files: %w", place, fs.ErrNotExist)
		case all[i].Kind == layout.Symlink:
			return nil, fmt.Errorf("%q is a symbolic link: name the file that it leads to", place)
		case isGitDir(s.Name):
			return nil, errors.New("a .git is not copied: pull brings a run's commits")
		case all[i].Kind == layout.File:
			s.IsDir = false
			s.add(".", all[i])
			return s, nil
		}
	}
	for _, entry := range all {
		if inner, ok := strings.CutPrefix(entry.Path, place+"/"); ok || place == "." {
			s.add(inner, entry)
		}
	}
	return s, nil
}

func withinWorkspace(place string) (string, error) {
	cleaned := path.Clean(place)
	if !path.IsAbs(cleaned) {
		cleaned = path.Join(workspaceRoot, cleaned)
	}
	if cleaned == workspaceRoot {
		return ".", nil
	}
	inner, ok := strings.CutPrefix(cleaned, workspaceRoot+"/")
	if !ok {
		return "", fmt.Errorf("%q is outside %s, and only that can be fetched", place, workspaceRoot)
	}
	return inner, nil
}

// isGitDir also knows the spellings that Windows and macOS take for .git.
func isGitDir(name string) bool {
	name = strings.Map(func(r rune) rune {
		if 0x200c <= r && r <= 0x200f || 0x202a <= r && r <= 0x202e || 0x206a <= r && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, name)
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

func (s *Selection) add(inner string, entry objects.Entry) {
	names := strings.FieldsFunc(inner, func(r rune) bool { return r == '/' || r == '\\' })
	switch i := slices.IndexFunc(names, isGitDir); {
	case i >= 0 && i < len(names)-1:
	case i >= 0, entry.Kind == layout.Symlink, slices.Contains(names, ".."):
		s.LeftOut = append(s.LeftOut, inner)
	default:
		// The user can read and remove all of it, and nobody else can change it.
		if entry.Path, entry.Perm = inner, entry.Perm&0o755|0o600; entry.Kind == layout.Dir {
			entry.Perm |= 0o700
		}
		s.entries = append(s.entries, entry)
	}
}

// Save writes the selection at a path, in place of any files of the same names. It follows no link below that path.
func (s *Selection) Save(ctx context.Context, destination string) error {
	if !s.IsDir {
		file := s.entries[0]
		file.Path = filepath.Base(destination)
		if info, err := os.Lstat(destination); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder, and %s is a file", destination, s.Name)
		}
		return s.changes.store.Extract(ctx, filepath.Dir(destination), []objects.Entry{file})
	}
	if err := os.Mkdir(destination, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.changes.store.Extract(ctx, destination, s.entries)
}

// Write writes a file's content, or a folder as a zip archive.
func (s *Selection) Write(ctx context.Context, to io.Writer) error {
	work, err := os.MkdirTemp(s.changes.dir, "copy")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	saved := filepath.Join(work, "selection")
	if err := s.Save(ctx, saved); err != nil {
		return err
	}
	if s.IsDir {
		archive := zip.NewWriter(to)
		return errors.Join(archive.AddFS(os.DirFS(saved)), archive.Close())
	}
	file, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
