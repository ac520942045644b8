package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/gitdir"
	"agentrun.dev/agentrun/internal/workspace/scan"
)

// maxMaskedBytes bounds a file that is held in memory to be masked.
const maxMaskedBytes = 16 << 20

var errCannotMask = errors.New("it holds one of the run's credentials, and is too large or not text, so that cannot be masked")

// withoutCredentials returns what to store in place of a file, if not the file itself.
func (r *fileReader) withoutCredentials(ctx context.Context, change scan.Change, file *os.File) (content string, changed bool, err error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", false, err
	case !info.Mode().IsRegular():
		return "", false, fs.ErrNotExist
	case change.GitPath != "" && gitdir.MayHoldCredentials(change.GitPath):
		data, err := io.ReadAll(file)
		// Reading from memory cannot fail.
		known, _ := r.credentials.Find(bytes.NewReader(data))
		return string(gitdir.Scrub(data, known)), true, err
	case change.GitPath != "":
		return "", false, nil
	}
	found, err := r.credentials.Find(io.NewSectionReader(file, 0, info.Size()))
	if err != nil || len(found) == 0 || r.allCommitted(ctx, change.Path, found) {
		return "", false, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxMaskedBytes+1))
	if err != nil {
		return "", false, err
	}
	if len(data) > maxMaskedBytes || bytes.IndexByte(data, 0) >= 0 {
		return "", false, errCannotMask
	}
	r.Warnf("%q holds one of the run's credentials. Its stored copy, which children and later pods get, has %s there", change.Path, secret.Mask)
	return r.credentials.Mask(string(data)), true, nil
}

// allCommitted reports whether a file's last commit has these values too. History
// is stored whole, so a mask would hide nothing, and would pass for an edit.
func (r *fileReader) allCommitted(ctx context.Context, file string, values []string) bool {
	top := path.Dir(file)
	for ; top != "."; top = path.Dir(top) {
		if _, err := os.Lstat(filepath.Join(r.Dir, top, ".git")); err == nil {
			break
		}
	}
	// Git refuses to find by itself a repository at the top of a volume, which belongs to root.
	git := gitcmd.Git{Dir: filepath.Join(r.Dir, top), Env: []string{"GIT_DIR=.git"}}
	committed, err := git.Output(ctx, "", "cat-file", "blob", "HEAD:"+strings.TrimPrefix(file, top+"/"))
	return err == nil && !slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(committed, value) })
}
