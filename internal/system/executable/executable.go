// Package executable makes the running program available in any image.
package executable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Install copies the running program to dir/agentrun, for any user to run.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Renaming never leaves half a program, and works while the old one runs.
	target, err := os.CreateTemp(dir, ".agentrun-")
	if err != nil {
		return err
	}
	defer os.Remove(target.Name())
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Chmod(0o755), target.Close()); err != nil {
		return err
	}
	return os.Rename(target.Name(), filepath.Join(dir, "agentrun"))
}

// AddToPath puts the running program's folder first on PATH, unless it is on it.
func AddToPath() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, path := filepath.Dir(self), filepath.SplitList(os.Getenv("PATH"))
	if slices.Contains(path, dir) {
		return nil
	}
	return os.Setenv("PATH", strings.Join(slices.Insert(path, 0, dir), string(filepath.ListSeparator)))
}
