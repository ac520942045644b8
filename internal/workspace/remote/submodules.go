//go:build unix

package remote

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// UpdateSubmodules checks the submodules out at the commits that the index names, under the variables from Configure.
func (r Repository) UpdateSubmodules(ctx context.Context, env []string) error {
	c := r.newClone(env)
	err := c.updateSubmodules(ctx, r.Dir)
	if errors.Is(err, errGitFailed) {
		return errors.New(strings.TrimSpace(c.output.String()))
	}
	return err
}

// updateSubmodules recurses by itself, since git's own recursion fails on a link to a
// commit that .gitmodules lacks. Such a link stays an empty folder, as after git clone.
func (c *clone) updateSubmodules(ctx context.Context, dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); err != nil || c.SkipSubmodules {
		return nil //nolint:nilerr // Without the file there are no submodules.
	}
	paths, err := c.submodulePaths(ctx, dir)
	if err != nil || len(paths) == 0 {
		return err
	}
	args := []string{"submodule", "--quiet", "update", "--init"}
	if c.Depth > 0 {
		args = append(args, c.depthOption())
	}
	args = append(args, "--")
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	if err := c.gitIn(ctx, dir, nil, args...); err != nil {
		return err
	}
	for _, path := range paths {
		if err := c.updateSubmodules(ctx, filepath.Join(dir, path)); err != nil {
			return err
		}
	}
	return nil
}

// submodulePaths returns the paths that both .gitmodules and the index have as submodules.
func (c *clone) submodulePaths(ctx context.Context, dir string) (paths []string, err error) {
	var config, index strings.Builder
	// This fails if the file names no submodule.
	_ = c.gitIn(ctx, dir, &config, "config", "--null", "--file=.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	declared := ConfigValues(config.String())
	if err := c.gitIn(ctx, dir, &index, "ls-files", "--stage", "-z"); err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(index.String(), "\x00") {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && slices.Contains(declared, path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// ConfigValues returns the values in the output of git config --null --get-regexp.
func ConfigValues(output string) (values []string) {
	for entry := range strings.SplitSeq(output, "\x00") {
		if _, value, found := strings.Cut(entry, "\n"); found {
			values = append(values, value)
		}
	}
	return values
}
