package changes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Diff writes the parts' changes as git diff does, with its further options. If all of them are
// in one repository or its submodules, paths are relative to that, so that git apply takes them.
func Diff(ctx context.Context, parts []*Part, to io.Writer, options ...string) error {
	changed, root := onlyChanged(parts), "."
	if tops := topsOf(changed, parts); len(tops) == 1 {
		root = tops[0].Path
	}
	for _, part := range changed {
		start, startErr := part.placed(ctx, root, part.start)
		files, filesErr := part.placed(ctx, root, part.files)
		if err := errors.Join(startErr, filesErr); err != nil {
			return err
		}
		args := slices.Concat([]string{"diff", "--no-ext-diff", "--no-textconv", "--no-color"}, options, []string{start, files})
		if err := part.git.Run(ctx, nil, to, args...); err != nil {
			return err
		}
	}
	return nil
}

// ForPatch splits the changed parts into those that belong in a patch, and the others. Where one
// repository has changed, git apply would put files from outside it into it, so those stay out.
func ForPatch(parts []*Part) (kept, leftOut []*Part) {
	changed := onlyChanged(parts)
	repositories := slices.DeleteFunc(topsOf(changed, parts), func(part *Part) bool { return !part.IsRepository })
	if len(repositories) != 1 {
		return parts, nil
	}
	return repositories[0].WithSubmodules(parts), slices.DeleteFunc(changed, func(part *Part) bool { return part.IsRepository })
}

func onlyChanged(parts []*Part) []*Part {
	return slices.DeleteFunc(slices.Clone(parts), func(part *Part) bool { return !part.Changed() })
}

// topsOf returns, once each, the outermost of all that are the given parts or have them as submodules.
func topsOf(parts, all []*Part) (tops []*Part) {
	for _, part := range parts {
		for slices.Contains(all, part.Super) {
			part = part.Super
		}
		if !slices.Contains(tops, part) {
			tops = append(tops, part)
		}
	}
	return tops
}

// placed returns a tree that holds another at the part's path within root.
func (p *Part) placed(ctx context.Context, root, tree string) (_ string, err error) {
	for place := p.Path; place != root && err == nil; place = path.Dir(place) {
		tree, err = p.git.Output(ctx, fmt.Sprintf("040000 tree %s\t%s\x00", tree, path.Base(place)), "mktree", "-z")
	}
	return tree, err
}

// within returns a path relative to a folder above it.
func within(folder, place string) string { return strings.TrimPrefix(place, folder+"/") }
