package gitproxy

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/wildcard"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const heads = "refs/heads/"

func errReadOnly(t target) error {
	return refuse(http.StatusForbidden, "the run may only read %s. To let it push there, add it to workspace.repositories.", t.address)
}

// checkPush reads a push's commands. If all are allowed it returns them, for the host to get
// before the rest of input. If not, it reads the push to its end, and returns the report for git.
func (p *Proxy) checkPush(ctx context.Context, t target, input *bufio.Reader) (allowed, report []byte, err error) {
	c, err := readCommands(input)
	if err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "reading the push: %v", err)
	}
	if len(c.updates) == 0 {
		// Git sends this when there is nothing to push, and to try its login before a large push.
		return nil, nil, nil
	}
	reasons := make([]string, len(c.updates))
	for i, update := range c.updates {
		if reasons[i] = c.objection(); reasons[i] == "" {
			reasons[i] = p.objectionTo(ctx, t, update.GetName())
		}
	}
	push := &pb.Push{Url: t.own[0].URL, Updates: c.updates}
	forAll := "another ref of this push is refused"
	switch {
	case cmp.Or(reasons...) != "":
	case p.options.Approvals.allows(push):
		return c.packets, nil, nil
	default:
		forAll = p.options.Approvals.ask(push, func() (history, error) { return readHistory(c, input) })
	}
	for i := range reasons {
		reasons[i] = p.options.Masker.Mask(cmp.Or(reasons[i], forAll))
	}
	if c.hasPack() {
		// Git reads the report only once it has sent everything.
		_, _ = io.Copy(io.Discard, input)
	}
	return nil, c.report(reasons), nil
}

// objectionTo returns why the run may not push a ref, or nothing.
func (p *Proxy) objectionTo(ctx context.Context, t target, ref string) string {
	own := workerenv.OwnBranch(p.options.RunName)
	if ref == heads+own || slices.ContainsFunc(t.own, func(r *repository) bool { return r.listsForPush(ref) }) {
		return ""
	}
	if runName, found := strings.CutPrefix(ref, heads+workerenv.OwnBranch("")); found {
		switch isDescendant, err := p.options.IsDescendant(ctx, runName); {
		case err != nil:
			return fmt.Sprintf("cannot tell whether %s is a descendant of this run: %v", runName, err)
		case isDescendant:
			return ""
		}
	}
	if slices.ContainsFunc(t.own, func(r *repository) bool { return ref == heads+r.PullRequestBranch }) {
		switch name, err := p.defaultBranch(ctx, t.own[0].URL); {
		case err != nil:
			return fmt.Sprintf("cannot tell whether this is the default branch: %v", err)
		case name != ref:
			return ""
		}
	}
	return fmt.Sprintf("this run pushes to %s; to allow %s too, add it to `push` in workspace.repositories", own, strings.TrimPrefix(ref, heads))
}

func (r *repository) listsForPush(ref string) bool {
	return slices.ContainsFunc(r.Push, func(pattern string) bool {
		if !strings.HasPrefix(pattern, "refs/") {
			pattern = heads + pattern
		}
		return wildcard.Match(pattern, ref)
	})
}
