//go:build unix

package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Update makes an untouched clone what Clone would give now, and fetches only what is new.
// It fails where that takes more than moving its refs, and a new clone must then be made.
func (r Repository) Update(ctx context.Context, env []string) error {
	c := r.newClone(env)
	if err := c.update(ctx); err != nil {
		return fmt.Errorf("updating %s: %w: %s", r.URL, err, strings.TrimSpace(c.output.String()))
	}
	return nil
}

// HashRemoteRefs sums up the remote's default branch, and its refs that a clone gets.
func (r Repository) HashRemoteRefs(ctx context.Context, env []string) (string, error) {
	c, hash := r.newClone(env), sha256.New()
	if err := c.gitIn(ctx, "/", hash, "ls-remote", "--symref", "--", r.URL, "HEAD", "refs/heads/*", "refs/tags/*", cmp.Or(r.Ref, "HEAD")); err != nil {
		return "", fmt.Errorf("asking %s: %w: %s", r.URL, err, strings.TrimSpace(c.output.String()))
	}
	return string(hash.Sum(nil)), nil
}

func (c *clone) update(ctx context.Context) error {
	modules := func() string {
		content, _ := os.ReadFile(filepath.Join(c.Dir, ".gitmodules"))
		return string(content)
	}
	modulesBefore := modules()
	branch, err := c.read(ctx, "branch", "--show-current")
	if err != nil {
		return err
	}
	// Repacking would have the run store the whole history as its own.
	fetch := []string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--force", "--prune", "--recurse-submodules=no"}
	switch {
	case c.Depth == 0:
		fetch = append(fetch, "--tags", "--prune-tags", "origin")
	case branch != "":
		fetch = append(fetch, c.depthOption(), "origin")
	default:
		fetch = append(fetch, c.depthOption(), "origin", c.Ref)
	}
	if err := c.git(ctx, fetch...); err != nil {
		return err
	}
	if err := c.moveHead(ctx, branch); err != nil {
		return err
	}
	if modules() != modulesBefore {
		return errors.New("its submodules have changed")
	}
	return c.updateSubmodules(ctx, c.Dir)
}

func (c *clone) moveHead(ctx context.Context, branch string) error {
	if c.Ref == "" {
		head, err := c.read(ctx, "ls-remote", "--symref", "origin", "HEAD")
		if err != nil {
			return err
		}
		if !strings.HasPrefix(head, "ref: refs/heads/"+branch+"\t") {
			return errors.New("its default branch has changed")
		}
	}
	// A clone of another ref has the default branch as well.
	others, err := c.read(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	for other := range strings.FieldsSeq(others) {
		if err == nil && other != branch {
			err = c.git(ctx, "update-ref", "refs/heads/"+other, "refs/remotes/origin/"+other)
		}
	}
	if err == nil {
		// Restored files have new times, and git would write each again if its index did not know them.
		err = c.git(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
	}
	switch {
	case err != nil:
		return err
	case branch != "":
		return c.git(ctx, "reset", "--quiet", "--hard", "refs/remotes/origin/"+branch, "--")
	case c.Depth > 0:
		return c.git(ctx, "checkout", "--quiet", "--detach", "FETCH_HEAD", "--")
	}
	return c.checkOut(ctx)
}

func (c *clone) read(ctx context.Context, args ...string) (string, error) {
	var output strings.Builder
	err := c.gitIn(ctx, c.Dir, &output, args...)
	return strings.TrimSpace(output.String()), err
}
