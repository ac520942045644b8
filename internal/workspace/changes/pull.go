package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
)

// ErrLocalWork refuses a pull that would overwrite something of the user's.
var ErrLocalWork = errors.New("refusing to overwrite local work")

const (
	resultRef = "refs/agentrun/result"
	// pulledRefs remember, in the user's repository, where each pull left its branch.
	pulledRefs = "refs/agentrun/pulled/"
)

// PullOptions say where a part is to go.
type PullOptions struct {
	Checkout gitcmd.Git
	Branch   string
	// Message is that of the commit for what the run left uncommitted.
	Message string
	// Switch checks the branch out.
	Switch bool
}

// Pull makes a branch of the run's commits and uncommitted files, and returns its commit.
func (p *Part) Pull(ctx context.Context, options PullOptions) (string, error) {
	git, branch := options.Checkout, "refs/heads/"+options.Branch
	if strings.HasPrefix(options.Branch, "-") || git.Run(ctx, nil, nil, "check-ref-format", branch) != nil {
		return "", fmt.Errorf("%q cannot name a branch", options.Branch)
	}
	if err := p.checkShallowRoots(ctx, git); err != nil {
		return "", err
	}
	result, start, err := p.sendTo(ctx, git, options.Message)
	if err != nil {
		return "", err
	}
	old := git.Resolve(ctx, branch)
	if old != "" && old != git.Resolve(ctx, pulledRefs+options.Branch) && git.Run(ctx, nil, nil, "merge-base", "--is-ancestor", old, result) != nil {
		return "", fmt.Errorf("%w: the branch %s has commits that the run lacks. Name another with --branch", ErrLocalWork, options.Branch)
	}

	// This fails just when HEAD is detached.
	current, _ := git.Output(ctx, "", "symbolic-ref", "--quiet", "HEAD")
	if options.Switch || current == branch {
		err = checkOut(ctx, git, options.Branch, result, start)
	} else {
		err = git.Run(ctx, nil, nil, "branch", "--quiet", "--force", "--no-track", options.Branch, result)
	}
	if err != nil {
		return "", err
	}
	return result, git.Run(ctx, nil, nil, "update-ref", pulledRefs+options.Branch, result)
}

// checkShallowRoots refuses a checkout that lacks the commits at which the run's history is cut off.
func (p *Part) checkShallowRoots(ctx context.Context, checkout gitcmd.Git) error {
	// Only a shallow clone has this file.
	roots, _ := os.ReadFile(filepath.Join(p.git.Dir, ".git", "shallow"))
	for root := range strings.FieldsSeq(string(roots)) {
		if gitcmd.IsID(root) && checkout.Resolve(ctx, root+"^{commit}") == "" && p.git.Run(ctx, nil, nil, "merge-base", "--is-ancestor", root, p.head) == nil {
			return fmt.Errorf("the run has a shallow clone that begins at %.12s, which this checkout lacks: run git fetch first", root)
		}
	}
	return nil
}

// sendTo fetches the result into the user's repository, and the start if the run marked one.
func (p *Part) sendTo(ctx context.Context, checkout gitcmd.Git, message string) (result, start string, err error) {
	if result = p.head; p.head == "" || p.git.Resolve(ctx, p.head+"^{tree}") != p.files {
		// With its parent's date, the same files give the same commit at each pull.
		date := "0"
		if p.head != "" {
			if date, err = p.git.Output(ctx, "", "show", "--no-patch", "--format=%ct", p.head); err != nil {
				return "", "", err
			}
		}
		if result, err = p.git.CommitTree(ctx, p.files, p.head, message, "@"+date+" +0000"); err != nil {
			return "", "", err
		}
	}
	if err := p.git.Run(ctx, nil, nil, "update-ref", resultRef, result); err != nil {
		return "", "", err
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", p.git.Dir, resultRef}
	if start = p.git.Resolve(ctx, snapshot.StartRef+"^{commit}"); start != "" {
		fetch = append(fetch, snapshot.StartRef)
	}
	checked := checkout.With("GIT_CONFIG_PARAMETERS='fetch.fsckObjects=true' 'protocol.file.allow=always'")
	return result, start, checked.Run(ctx, nil, nil, fetch...)
}

// checkOut puts the branch at result, and the files with it.
func checkOut(ctx context.Context, git gitcmd.Git, branch, result, start string) error {
	checkout := []string{"checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", branch, result, "--"}
	if !isAsHandedOff(ctx, git, start) {
		return refusal(git.Run(ctx, nil, nil, checkout...))
	}
	// The uncommitted changes that were handed off are part of the result, so they
	// may be replaced. Git still refuses whatever has been edited since.
	staged := start + "^"
	if err := git.Run(ctx, nil, nil, "read-tree", start); err != nil {
		return err
	}
	// This fails for each file that differs, which is what the merge needs to know.
	_ = git.Run(ctx, nil, nil, "update-index", "-q", "--refresh")
	err := inTheWay(ctx, git, start, result)
	if err == nil {
		err = refusal(git.Run(ctx, nil, nil, "read-tree", "-m", "-u", start, result))
	}
	if err != nil {
		return errors.Join(err, git.Run(context.WithoutCancel(ctx), nil, nil, "read-tree", staged))
	}
	return git.Run(ctx, nil, nil, checkout...)
}

// isAsHandedOff reports whether start is a snapshot of this very HEAD and index.
func isAsHandedOff(ctx context.Context, git gitcmd.Git, start string) bool {
	if start == "" {
		return false
	}
	index, err := git.Output(ctx, "", "write-tree")
	subject, subjectErr := git.Output(ctx, "", "show", "--no-patch", "--no-show-signature", "--format=%s", start)
	return cmp.Or(err, subjectErr) == nil && subject == snapshot.FilesMessage &&
		index == git.Resolve(ctx, start+"^^{tree}") && git.Resolve(ctx, "HEAD") == git.Resolve(ctx, start+"^^")
}

// inTheWay finds a local file where the run has added one. read-tree would replace an ignored one.
func inTheWay(ctx context.Context, git gitcmd.Git, from, to string) error {
	added, err := git.Records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to)
	for _, file := range added {
		if _, err := os.Lstat(filepath.Join(git.Dir, file)); err == nil {
			return refusal(fmt.Errorf("the run has added %s, and there is one here", file))
		}
	}
	return err
}

func refusal(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: %w\nCommit or stash it, or pull without switching, to a new --branch", ErrLocalWork, err)
}
