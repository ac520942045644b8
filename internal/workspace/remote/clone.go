//go:build unix

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/system/process"
)

const outputBytes = 2 << 10

// A new pod's network may take a moment, so a host out of reach gets more tries.
var retryDelays = []time.Duration{time.Second, 2 * time.Second}

// Git waits for ever on a stalled transfer unless told otherwise. Its messages
// are matched against English ones.
var cloneEnv = []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=300", "LC_ALL=C"}

// Clone clones the repository into the workspace, with its submodules and LFS
// files, under the variables from Configure. It returns the end of git's output.
func (r Repository) Clone(ctx context.Context, workspace string, env []string) (string, error) {
	for try := 0; ; try++ {
		c := r.newClone(env)
		err := c.run(ctx, workspace)
		output := strings.TrimSpace(c.output.String())
		if !errors.Is(err, errGitFailed) {
			return output, err
		}
		failure := &CloneError{URL: r.URL, Cause: diagnose(output), Output: output}
		// A clone that fails removes what it made, but the steps after it don't.
		if failure.Cause != CauseUnreachable || c.cloned || try == len(retryDelays) {
			return output, failure
		}
		select {
		case <-ctx.Done():
			return output, ctx.Err()
		case <-time.After(retryDelays[try]):
		}
	}
}

var errGitFailed = errors.New("git failed")

// clone is one try at a Clone.
type clone struct {
	Repository
	env    []string
	output *process.Buffer
	cloned bool
}

func (r Repository) newClone(env []string) *clone {
	return &clone{Repository: r, env: slices.Concat(os.Environ(), env, cloneEnv), output: process.NewBuffer(0, outputBytes)}
}

func (c *clone) run(ctx context.Context, workspace string) error {
	if err := c.makeDir(workspace); err != nil {
		return fmt.Errorf("%w: its path %q cannot be used: %w", ErrInvalid, c.Path, err)
	}
	fetch := c.cloneWhole
	if c.Depth > 0 {
		fetch = c.cloneShallow
	}
	if err := fetch(ctx); err != nil {
		return err
	}
	if attributes, _ := os.ReadFile(filepath.Join(c.Dir, ".gitattributes")); strings.Contains(string(attributes), "filter=lfs") && !hasLFS() {
		fmt.Fprintln(c.output, "The image has no git-lfs, so the files that are kept in LFS hold only pointers.")
	}
	return c.updateSubmodules(ctx, c.Dir)
}

func (c *clone) cloneWhole(ctx context.Context) error {
	if c.Ref == "" {
		return c.clone(ctx)
	}
	if err := c.clone(ctx, "--no-checkout"); err != nil {
		return err
	}
	return c.checkOut(ctx)
}

func (c *clone) cloneShallow(ctx context.Context) error {
	if c.Ref == "" {
		return c.clone(ctx, c.depthOption())
	}
	name := strings.TrimPrefix(strings.TrimPrefix(c.Ref, "refs/heads/"), "refs/tags/")
	var listed strings.Builder
	if err := c.gitIn(ctx, c.Dir, &listed, "ls-remote", "--", c.URL, "refs/heads/"+name, "refs/tags/"+name); err != nil {
		return err
	}
	if listed.Len() > 0 {
		return c.clone(ctx, c.depthOption(), "--config=advice.detachedHead=false", "--branch="+name)
	}
	// Git clones only a branch or a tag.
	c.cloned = true
	for _, args := range [][]string{
		{"init", "--quiet"}, {"remote", "add", "origin", c.URL}, {"fetch", "--quiet", c.depthOption(), "origin", c.Ref},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD", "--"},
	} {
		if err := c.git(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (c *clone) depthOption() string { return fmt.Sprintf("--depth=%d", c.Depth) }

func (c *clone) clone(ctx context.Context, options ...string) error {
	err := c.git(ctx, slices.Concat([]string{"clone", "--quiet"}, options, []string{"--", c.URL, "."})...)
	c.cloned = err == nil
	return err
}

// makeDir refuses a path that a link in an outer repository leads astray.
func (c *clone) makeDir(workspace string) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(c.Path, 0o755)
}

func (c *clone) checkOut(ctx context.Context) error {
	branch := strings.TrimPrefix(c.Ref, "refs/heads/")
	switch {
	case c.Ref == "":
		return nil
	case branch != "HEAD" && c.hasCommit(ctx, "refs/remotes/origin/"+branch):
		return c.git(ctx, "checkout", "--quiet", "--track", "-B", branch, "refs/remotes/origin/"+branch, "--")
	case c.hasCommit(ctx, c.Ref):
		return c.git(ctx, "checkout", "--quiet", "--detach", c.Ref, "--")
	}
	// A clone lacks what no branch or tag leads to, such as a pull request's head.
	if err := c.git(ctx, "fetch", "--quiet", "origin", c.Ref); err != nil {
		return err
	}
	return c.git(ctx, "checkout", "--quiet", "--detach", "FETCH_HEAD", "--")
}

func (c *clone) hasCommit(ctx context.Context, name string) bool {
	return c.gitIn(ctx, c.Dir, io.Discard, "rev-parse", "--quiet", "--verify", name+"^{commit}") == nil
}

func (c *clone) git(ctx context.Context, args ...string) error {
	return c.gitIn(ctx, c.Dir, nil, args...)
}

// gitIn keeps all that git prints for the user, unless there is a writer for its standard output.
func (c *clone) gitIn(ctx context.Context, dir string, stdout io.Writer, args ...string) error {
	command := process.Command{Args: append([]string{"git"}, args...), Dir: dir, Env: c.env, Stdout: c.output}
	if stdout != nil {
		command.Stdout, command.Stderr = stdout, c.output
	}
	result, err := process.Run(ctx, command)
	if err == nil && !result.Succeeded() {
		return errGitFailed
	}
	return err
}
