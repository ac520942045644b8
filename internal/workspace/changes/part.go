package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
)

// All else in a git directory could make git run a program or read another folder.
var (
	objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38}|pack/pack-[0-9a-f]{40}\.(pack|idx))$`)
	refFile    = regexp.MustCompile(`^(HEAD|packed-refs|shallow|` + snapshot.StartRef + `|refs/heads/.+|reftable/[\w.-]+)$`)
)

const reftableConfig = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\trefstorage = reftable\n"

func (c *content) add(entry objects.Entry) {
	if entry.Path == ".git" {
		return
	}
	inner, inGitDir := strings.CutPrefix(entry.Path, ".git/")
	switch entry.Path = inner; {
	case !inGitDir:
		c.files = append(c.files, entry)
	case entry.Kind == layout.File:
		c.gitFiles = append(c.gitFiles, entry)
	}
}

func (c *content) gitFilesLike(pattern *regexp.Regexp) []objects.Entry {
	return slices.DeleteFunc(slices.Clone(c.gitFiles), func(entry objects.Entry) bool { return !pattern.MatchString(entry.Path) })
}

// build gives a part a git directory of our own making. All parts share the store's objects.
func (c *Changes) build(ctx context.Context, place string, content *content) (*Part, error) {
	work, err := os.MkdirTemp(c.dir, "part")
	if err != nil {
		return nil, err
	}
	gitDir, shared := filepath.Join(work, ".git"), filepath.Join(c.storeDir(), "objects")
	refs, config := content.gitFilesLike(refFile), ""
	if slices.ContainsFunc(refs, func(entry objects.Entry) bool { return path.Dir(entry.Path) == "reftable" }) {
		config = reftableConfig
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(gitDir, "objects", "info"), 0o700),
		os.Mkdir(filepath.Join(gitDir, "refs"), 0o700),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(gitDir, "objects", "info", "alternates"), []byte(filepath.ToSlash(shared)+"\n"), 0o600),
		c.extract(ctx, gitDir, refs),
		c.extract(ctx, c.storeDir(), slices.DeleteFunc(content.gitFilesLike(objectFile), func(entry objects.Entry) bool {
			_, err := os.Lstat(filepath.Join(c.storeDir(), entry.Path))
			return err == nil
		})),
	)
	if err != nil {
		return nil, err
	}
	part := &Part{Path: place, IsRepository: content.isRepository, git: gitcmd.Git{Dir: work, Env: []string{
		"GIT_DIR=.git", "GIT_WORK_TREE=.", "GIT_OBJECT_DIRECTORY=" + shared, "GIT_CONFIG_NOSYSTEM=1",
		"HOME=" + c.dir, "XDG_CONFIG_HOME=" + c.dir, "GIT_NO_REPLACE_OBJECTS=1", "GIT_CONFIG_PARAMETERS='core.quotePath=false'",
	}}}
	part.head = part.git.Resolve(ctx, "HEAD^{commit}")
	part.files, err = c.treeOf(ctx, part, content.files)
	return part, err
}

// extract writes regular files, with the folders that they need.
func (c *Changes) extract(ctx context.Context, dir string, files []objects.Entry) error {
	if len(files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i := range files {
		files[i].Perm = 0o600
		if err := root.MkdirAll(path.Dir(files[i].Path), 0o700); err != nil {
			return err
		}
	}
	return c.store.Extract(ctx, dir, files)
}

// treeOf returns the tree that git add --all would have made of the files.
func (c *Changes) treeOf(ctx context.Context, part *Part, files []objects.Entry) (string, error) {
	listing, err := part.git.Records(ctx, "ls-tree", "-r", "-z", cmp.Or(part.head, emptyTree))
	if err != nil {
		return "", err
	}
	var lines []string
	committed := map[string]bool{}
	for _, line := range listing {
		if committed[line] = true; strings.HasPrefix(line, "160000 ") {
			lines = append(lines, line)
		}
	}
	if err := c.normalise(ctx, part, files, committed); err != nil {
		return "", err
	}
	for _, file := range files {
		lines = append(lines, treeLine(file))
	}
	if _, err := part.git.Output(ctx, gitcmd.Terminated(lines), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return part.git.Output(ctx, "", "write-tree")
}

func treeLine(file objects.Entry) string {
	mode := "100644"
	if file.Kind == layout.Symlink {
		mode = "120000"
	} else if file.Perm&0o100 != 0 {
		mode = "100755"
	}
	return fmt.Sprintf("%s blob %s\t%s", mode, file.ID, file.Path)
}

// normalise applies .gitattributes to the files that differ from their commit. A
// checkpoint holds them as on disk, where line endings may be other ones.
func (c *Changes) normalise(ctx context.Context, part *Part, files []objects.Entry, committed map[string]bool) error {
	isAttributes := func(file objects.Entry) bool { return path.Base(file.Path) == ".gitattributes" }
	if !slices.ContainsFunc(files, isAttributes) {
		return nil
	}
	var chosen []objects.Entry
	var places []int
	var paths strings.Builder
	for i, file := range files {
		isPlain := !strings.ContainsAny(file.Path, "\r\n") && filepath.IsLocal(file.Path)
		if file.Kind == layout.File && isPlain && (isAttributes(file) || !committed[treeLine(file)]) {
			chosen, places = append(chosen, file), append(places, i)
			paths.WriteString("./" + file.Path + "\n")
		}
	}
	// Away from the git directory, which a name such as .GIT could otherwise reach.
	work, err := os.MkdirTemp(c.dir, "files")
	if err != nil {
		return err
	}
	if err := c.extract(ctx, work, chosen); err != nil {
		return err
	}
	git := gitcmd.Git{Dir: work, Env: part.git.Env}.With("GIT_DIR=" + filepath.Join(part.git.Dir, ".git"))
	ids, err := git.Output(ctx, paths.String(), "hash-object", "-w", "--stdin-paths")
	if err != nil {
		return err
	}
	for i, id := range strings.Fields(ids) {
		files[places[i]].ID = id
	}
	return restorePointers(ctx, part, work, files, places)
}
