// Package sessionfiles checkpoints the files in which an agent keeps its session.
//
// Only the listed paths are copied out of the home folder, which leaves behind the
// credentials that agents keep beside them.
package sessionfiles

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	"agentrun.dev/agentrun/internal/workspace/scan"
)

// Options say which files to keep, and where.
type Options struct {
	Home string
	// Paths are files and folders under Home.
	Paths []string
	// StateDir is a private folder, which need not exist yet.
	StateDir string
	Blobs    checkpoint.Blobs
	MaxBytes int64
	Masker   *secret.Masker
}

// Keeper keeps one agent's session files. It is not safe for concurrent use.
type Keeper struct {
	options Options
	// copies is the folder that is checkpointed.
	copies      string
	checkpoints *checkpoint.Keeper
}

// New returns a Keeper, and touches nothing yet.
func New(options Options) *Keeper {
	copies := filepath.Join(options.StateDir, "files")
	return &Keeper{options: options, copies: copies, checkpoints: checkpoint.NewKeeper(checkpoint.Options{
		Scanner:  scan.Scanner{Dir: copies},
		GitDir:   filepath.Join(options.StateDir, "checkpoints.git"),
		Blobs:    options.Blobs,
		MaxBytes: options.MaxBytes,
		// The copies are masked already.
		Masker: secret.NewMasker(),
	})}
}

// Save stores the files, and returns an id for Restore, which is empty if there are none.
func (k *Keeper) Save(ctx context.Context) (string, error) {
	if err := errors.Join(k.clear(), k.copy(k.options.Home, k.copies, k.options.Masker.Credentials())); err != nil {
		return "", err
	}
	return k.checkpoints.Save(ctx)
}

// Restore puts a checkpoint's files back.
func (k *Keeper) Restore(ctx context.Context, id string) error {
	if err := k.clear(); err != nil {
		return err
	}
	if err := k.checkpoints.Restore(ctx, id); err != nil {
		return err
	}
	return k.copy(k.copies, k.options.Home, secret.NewMasker())
}

// Place puts a file at a path under the home folder, which must be among the listed ones.
func (k *Keeper) Place(path string, content []byte) error {
	path = filepath.Clean(path)
	if !slices.ContainsFunc(k.options.Paths, func(listed string) bool { return strings.HasPrefix(path, listed+"/") }) {
		return fmt.Errorf("%q is not where the agent keeps its sessions", path)
	}
	return write(filepath.Join(k.options.Home, path), bytes.NewReader(content), secret.NewMasker())
}

func (k *Keeper) clear() error {
	return errors.Join(os.RemoveAll(k.copies), os.MkdirAll(k.copies, 0o700))
}

// copy leaves out links, which could lead to what is not listed.
func (k *Keeper) copy(from, to string, masker *secret.Masker) error {
	for _, path := range k.options.Paths {
		err := filepath.WalkDir(filepath.Join(from, path), func(source string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				relative, _ := filepath.Rel(from, source)
				err = copyFile(source, filepath.Join(to, relative), masker)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source, target string, masker *secret.Masker) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	if start, _ := in.Peek(in.Size()); bytes.IndexByte(start, 0) < 0 {
		return write(target, in, masker)
	}
	// A mask would break a database, so one that needs it is not stored.
	found, err := masker.Find(io.NewSectionReader(file, 0, math.MaxInt64))
	if len(found) > 0 {
		err = fmt.Errorf("%s holds one of the run's credentials, and is not text, so that cannot be masked", filepath.Base(source))
	}
	if err != nil {
		return err
	}
	return write(target, in, secret.NewMasker())
}

func write(target string, in io.Reader, masker *secret.Masker) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	masked := masker.Writer(out)
	_, err = io.Copy(masked, in)
	return errors.Join(err, masked.Close(), out.Close())
}
