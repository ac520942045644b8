package machine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Confines reports whether a tool's use can touch only a file in the folder and
// outside any .git, where a hook or a setting could run a command.
func (m Machine) Confines(use *pb.ToolUse) bool {
	var args struct{ Path string }
	if !slices.Contains([]string{"read_file", "write_file", "edit_file"}, use.GetName()) || json.Unmarshal([]byte(use.GetArguments()), &args) != nil {
		return false
	}
	// After a link, ".." leads elsewhere than it reads.
	if slices.Contains(strings.Split(args.Path, "/"), "..") {
		return false
	}
	dir, dirErr := filepath.EvalSymlinks(m.Dir)
	file, fileErr := followLinks(filepath.Clean(m.resolve(args.Path)))
	inner, err := filepath.Rel(dir, file)
	return errors.Join(dirErr, fileErr, err) == nil && filepath.IsLocal(inner) && !inGitDir(dir, inner) && !hasGitName(args.Path)
}

// followLinks takes a path whose end does not exist yet, but no link that dangles.
func followLinks(path string) (string, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return filepath.EvalSymlinks(path)
	}
	parent, err := followLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// inGitDir also knows a git directory of another name, by its HEAD.
func inGitDir(dir, inner string) bool {
	for folder := filepath.Dir(inner); folder != "."; folder = filepath.Dir(folder) {
		if _, err := os.Lstat(filepath.Join(dir, folder, "HEAD")); err == nil {
			return true
		}
	}
	return hasGitName(filepath.Join(dir, inner))
}

// hasGitName ignores case, as the file systems of macOS and Windows do.
func hasGitName(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return strings.EqualFold(name, ".git") })
}
