// Package objects keeps a workspace's files as git objects, in a private git
// directory. That has no work tree, index or attributes, so bytes go in and come
// out exactly as they are, whatever the agent has configured.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
)

// ref names the latest commit, and so what Compact keeps.
const ref = "refs/heads/checkpoint"

// The directory dies with its pod, so nothing is synced. Imports stay packs,
// since making loose objects of them takes another process. A reflog would keep
// Compact from dropping anything.
const config = `[core]
	bare = true
	fsync = none
	logAllRefUpdates = false
	compression = 1
	bigFileThreshold = 16m
	protectHFS = false
	protectNTFS = false
[fastimport]
	unpackLimit = 0
[pack]
	threads = 1
	windowMemory = 64m
	writeReverseIndex = false
[repack]
	writeBitmaps = false
`

// Store is a private git directory.
type Store struct {
	git gitcmd.Git
}

// Create makes an empty Store in place of whatever dir holds. It does what
// git init would, to save that process.
func Create(dir string) (*Store, error) {
	err := errors.Join(
		os.RemoveAll(dir),
		os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: "+ref+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	)
	if err != nil {
		return nil, fmt.Errorf("creating the directory for checkpoints: %w", err)
	}
	env := []string{"GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir, "XDG_CONFIG_HOME=" + dir, "LC_ALL=C"}
	return &Store{git: gitcmd.Git{Dir: dir, Env: env}}, nil
}

// TempDir makes a directory on the Store's disk, for the caller to remove.
func (s *Store) TempDir() (string, error) { return os.MkdirTemp(s.git.Dir, "tmp") }

// Pack writes what a commit adds to its parent, or all of it if parent is empty.
// It leaves out what the given packs hold, which Adopt has added.
func (s *Store) Pack(ctx context.Context, pack io.Writer, commit, parent string, without []Nested) error {
	revisions := commit + "\n"
	if parent != "" {
		revisions += "^" + parent + "\n"
	}
	args := []string{"pack-objects", "-q", "--revs", "--thin", "--delta-base-offset", "--stdout"}
	for _, nested := range without {
		args = append(args, "--keep-pack="+packName(nested)+".pack")
	}
	return s.git.Run(ctx, strings.NewReader(revisions), pack, args...)
}

// Unpack adds what Pack wrote. The parent's objects must be there already.
func (s *Store) Unpack(ctx context.Context, pack io.Reader) error {
	return s.git.Run(ctx, pack, nil, "index-pack", "--stdin", "--fix-thin")
}

// Compact drops all but the latest imported commit and its ancestors.
func (s *Store) Compact(ctx context.Context) error {
	return s.git.Run(ctx, nil, nil, "repack", "-a", "-d", "-n", "-q", "--window=0")
}
