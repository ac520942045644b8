package overlay

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentrun.dev/agentrun/internal/workspace/gitdir"
)

// A key is a path that starts with one of these in place of its root.
const (
	workspaceRoot = "workspace"
	homeRoot      = "home"
	// checkpointRoot is the workspace too, for what an install makes that git does not ignore.
	checkpointRoot = "checkpoint"
)

// clockTick is the most by which a file's change time may lag.
const clockTick = 10 * time.Millisecond

// logins are where well-known tools keep credentials, under the home folder.
var logins = []string{
	".aws", ".azure", ".cargo/credentials", ".cargo/credentials.toml", ".claude.json", ".claude/.credentials.json", ".codex/auth.json",
	".config/containers/auth.json", ".config/gcloud", ".config/gh", ".config/git/credentials", ".config/glab-cli", ".config/hub",
	".docker/config.json", ".gem/credentials", ".gemini/.env", ".gemini/oauth_creds.json", ".gnupg", ".huggingface/token", ".kube",
	".local/share/opencode/auth.json", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".ssh", ".terraform.d/credentials.tfrc.json", ".vault-token",
}

// stamp changes whenever a file does: no program can set the change time back.
type stamp struct {
	Mode          fs.FileMode
	Size, Changed int64
	// Folder is the key that the file is kept or dropped with.
	Folder string
	// Login is set for what is never stored. Nothing within it is listed.
	Login bool
}

// listing holds files, folders and links by key.
type listing map[string]stamp

type listingFile string

func (f listingFile) write(files listing) error {
	file, err := os.Create(string(f) + ".new")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err := errors.Join(gob.NewEncoder(buffered).Encode(files), buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), string(f))
}

// copy spares encoding the same listing again.
func (f listingFile) copy(from listingFile) error {
	encoded, err := os.ReadFile(string(from))
	if err != nil {
		return err
	}
	return os.WriteFile(string(f), encoded, 0o600)
}

func (f listingFile) read() (listing, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var files listing
	return files, gob.NewDecoder(bufio.NewReader(file)).Decode(&files)
}

// locate returns the root of a key, and its path from there.
func (k *Keeper) locate(key string) (root, name string) {
	top, name, _ := strings.Cut(key, "/")
	if top == homeRoot {
		return k.Home, name
	}
	return k.Workspace, name
}

// show returns a key as the agent knows it.
func (k *Keeper) show(key string) string {
	if name, inHome := strings.CutPrefix(key, homeRoot+"/"); inHome {
		return strconv.Quote("~/" + name)
	}
	root, name := k.locate(key)
	return strconv.Quote(filepath.Join(root, name))
}

// list returns what is in the home folder and in the workspace's ignored paths. It passes
// over what it cannot read, and returns only once any further change would give a new stamp.
func (k *Keeper) list(ignored []string) listing {
	files, newest := listing{}, int64(0)
	walk := func(root, top, start string, folderOf func(name string) string) {
		_ = filepath.WalkDir(filepath.Join(root, start), func(file string, entry fs.DirEntry, err error) error {
			var stat unix.Stat_t
			name, _ := filepath.Rel(root, file)
			if err != nil || name == "." || unix.Lstat(file, &stat) != nil || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				return nil //nolint:nilerr // It is gone, or cannot be stored.
			}
			found := stamp{Mode: entry.Type() | fs.FileMode(stat.Mode)&fs.ModePerm, Folder: path.Join(top, folderOf(name))}
			found.Login = entry.Name() == gitdir.CredentialStore || top == homeRoot && slices.Contains(logins, name)
			if !entry.IsDir() || found.Login {
				found.Size, found.Changed = stat.Size, stat.Ctim.Nano()
			}
			if found.Login {
				found.Folder = path.Join(top, name)
			}
			skipped := top == homeRoot && k.skips(name)
			if !skipped {
				files[path.Join(top, name)], newest = found, max(newest, found.Changed)
			}
			if entry.IsDir() && (skipped || found.Login) {
				return fs.SkipDir
			}
			return nil
		})
	}
	for _, top := range ignored {
		walk(k.Workspace, workspaceRoot, top, func(string) string { return top })
	}
	// A home in the workspace is in its checkpoints, and the root folder is nobody's home.
	if _, inWorkspace := strings.CutPrefix(k.Home+"/", k.Workspace+"/"); !inWorkspace && len(k.Home) > 1 {
		walk(k.Home, homeRoot, ".", homeFolder)
	}
	time.Sleep(min(time.Until(time.Unix(0, newest).Add(clockTick)), clockTick))
	return files
}

func (k *Keeper) skips(name string) bool {
	return name == ".cache" && !k.withCache || slices.Contains(k.Skip, name) || slices.Contains([]string{k.Workspace, k.StateDir}, filepath.Join(k.Home, name))
}

// homeFolder parts ~/.local, whose bin should not go for the size of its lib.
func homeFolder(name string) string {
	parts := strings.SplitN(name, "/", 3)
	if parts[0] == ".local" && len(parts) > 1 {
		return path.Join(parts[:2]...)
	}
	return parts[0]
}

// change holds sorted keys, so a folder comes before what it holds.
type change struct{ put, removed []string }

func (c change) isEmpty() bool { return len(c.put)+len(c.removed) == 0 }

func difference(from, to listing) (c change) {
	for _, key := range slices.Sorted(maps.Keys(to)) {
		if from[key] != to[key] {
			c.put = append(c.put, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if _, stays := to[key]; !stays {
			c.removed = append(c.removed, key)
		}
	}
	return c
}
