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
		c := &clone{Repository: r, env: slices.Concat(os.Environ(), env, cloneEnv), output: process.NewBuffer(0, outputBytes)}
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

func (c *clone) run(ctx context.Context, workspace string) error {
	if err := c.makeDir(workspace); err != nil {
		return fmt.Errorf("%w: its path %q cannot be used: %w", ErrInvalid, c.Path, err)
	}
	args := []string{"clone", "--quiet"}
	if c.Ref != "" {
		args = append(args, "--no-checkout")
	}
	if err := c.git(ctx, c.output, append(args, "--", c.URL, ".")...); err != nil {
		return err
	}
	c.cloned = true
	if err := c.checkOut(ctx); err != nil {
		return err
	}
	if attributes, _ := os.ReadFile(filepath.Join(c.Dir, ".gitattributes")); strings.Contains(string(attributes), "filter=lfs") && !hasLFS() {
		fmt.Fprintln(c.output, "The image has no git-lfs, so the files that are kept in LFS hold only pointers.")
	}
	if _, err := os.Lstat(filepath.Join(c.Dir, ".gitmodules")); err == nil {
		return c.git(ctx, c.output, "submodule", "--quiet", "update", "--init", "--recursive")
	}
	return nil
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
		return c.git(ctx, c.output, "checkout", "--quiet", "--track", "-B", branch, "refs/remotes/origin/"+branch, "--")
	case c.hasCommit(ctx, c.Ref):
		return c.git(ctx, c.output, "checkout", "--quiet", "--detach", c.Ref, "--")
	}
	// A clone lacks what no branch or tag leads to, such as a pull request's head.
	if err := c.git(ctx, c.output, "fetch", "--quiet", "origin", c.Ref); err != nil {
		return err
	}
	return c.git(ctx, c.output, "checkout", "--quiet", "--detach", "FETCH_HEAD", "--")
}

func (c *clone) hasCommit(ctx context.Context, name string) bool {
	return c.git(ctx, io.Discard, "rev-parse", "--quiet", "--verify", name+"^{commit}") == nil
}

func (c *clone) git(ctx context.Context, output io.Writer, args ...string) error {
	result, err := process.Run(ctx, process.Command{Args: append([]string{"git"}, args...), Dir: c.Dir, Env: c.env, Stdout: output})
	if err == nil && !result.Succeeded() {
		return errGitFailed
	}
	return err
}
