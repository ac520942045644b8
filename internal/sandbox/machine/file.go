//go:build unix

package machine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"agentrun.dev/agentrun/internal/secret"
)

// maxRewriteBytes bounds a file that is held in memory to be changed.
const maxRewriteBytes = 8 << 20

// open opens a regular file, and refuses anything else without blocking on it.
func (m Machine) open(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(m.resolve(path), flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o666)
	if err != nil {
		return nil, err
	}
	// Judging the open file leaves no time to swap a link.
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a directory; list it with shell", path)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	case isInProc(info):
		err = fmt.Errorf("%s is in /proc; use shell for that", path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// isInProc guards this process's own entries, which it may read and commands may not.
func isInProc(info fs.FileInfo) bool {
	self, err := os.Stat("/proc/self")
	return err == nil && self.Sys().(*syscall.Stat_t).Dev == info.Sys().(*syscall.Stat_t).Dev
}

// ReadStart returns at most limit bytes of a regular file, and whether that is all.
func (m Machine) ReadStart(path string, limit int) (content string, whole bool, err error) {
	file, err := m.open(path, os.O_RDONLY)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	return string(data[:min(len(data), limit)]), len(data) <= limit, err
}

// write replaces a file's content in place, which keeps its mode and its links.
func (m Machine) write(path, before, after string) error {
	// A file may hold the mask as plain text, as documentation of it does.
	if strings.Count(after, secret.Mask) > strings.Count(before, secret.Mask) {
		return fmt.Errorf("nothing was written: %s stands for a secret that you cannot see, and writing it would destroy "+
			"the value. Use edit_file on the text around it, or refer to the secret by its variable", secret.Mask)
	}
	file, err := m.open(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(after); err == nil {
		err = file.Truncate(int64(len(after)))
	}
	return errors.Join(err, file.Close())
}
