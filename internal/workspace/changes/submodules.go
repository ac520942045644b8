package changes

import (
	"context"
	"path"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
)

// WithSubmodules returns, of parts, p and its submodules at any depth.
func (p *Part) WithSubmodules(parts []*Part) []*Part {
	return slices.DeleteFunc(slices.Clone(parts), func(part *Part) bool {
		for part != nil && part != p {
			part = part.Super
		}
		return part == nil
	})
}

// startInSuper returns the tree of the commit that a submodule was given at, or nothing.
func (p *Part) startInSuper(ctx context.Context) string {
	if p.Super == nil {
		return ""
	}
	commit := p.Super.git.Resolve(ctx, p.Super.start+":"+within(p.Super.Path, p.Path))
	if commit == "" {
		return ""
	}
	return p.git.Resolve(ctx, commit+"^{tree}")
}

// followGitFiles gives each submodule and linked work tree, whose .git is a file, the git
// directory that it names. That is looked up among the checkpoint's entries, never on this
// machine. It returns the path of the repository around each submodule.
func (c *Changes) followGitFiles(ctx context.Context, entries []objects.Entry, contents map[string]*content) (map[string]string, error) {
	supers := map[string]string{}
	for _, entry := range entries {
		if path.Base(entry.Path) != ".git" || entry.Kind != layout.File {
			continue
		}
		text, err := c.readText(ctx, entry)
		if err != nil {
			return nil, err
		}
		place := path.Dir(entry.Path)
		own := findGitDir(entries, place, strings.TrimSpace(strings.TrimPrefix(text, "gitdir:")))
		if common, isWorkTree := strings.CutSuffix(path.Dir(own), "/worktrees"); isWorkTree {
			shared := slices.DeleteFunc(filesIn(entries, common), func(file objects.Entry) bool { return file.Path == "HEAD" })
			contents[place].gitFiles = slices.Concat(shared, filesIn(entries, own))
			continue
		}
		contents[place].gitFiles = filesIn(entries, own)
		for super := place; super != "." && supers[place] == ""; {
			if super = path.Dir(super); contents[super] != nil && contents[super].isRepository {
				supers[place] = super
			}
		}
	}
	return supers, nil
}

// findGitDir returns the folder that a .git in place names, or nothing.
func findGitDir(entries []objects.Entry, place, named string) string {
	if !path.IsAbs(named) {
		return path.Join(place, named)
	}
	// The checkpoint does not say where the workspace was.
	for found := true; found; {
		if _, named, found = strings.Cut(named, "/"); slices.ContainsFunc(entries, func(entry objects.Entry) bool { return entry.Path == named+"/HEAD" }) {
			return named
		}
	}
	return ""
}

// filesIn returns the regular files below a folder, with paths within it.
func filesIn(entries []objects.Entry, folder string) (files []objects.Entry) {
	for _, entry := range entries {
		if inner, found := strings.CutPrefix(entry.Path, folder+"/"); found && entry.Kind == layout.File {
			entry.Path = inner
			files = append(files, entry)
		}
	}
	return files
}

// readText returns the start of a file, enough for a path.
func (c *Changes) readText(ctx context.Context, file objects.Entry) (string, error) {
	text := process.NewBuffer(4<<10, 0)
	err := gitcmd.Git{Dir: c.storeDir(), Env: []string{"GIT_DIR=."}}.Run(ctx, nil, text, "cat-file", "blob", file.ID)
	return text.String(), err
}
