package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type side struct {
	// Label is the branch's name, also once the branch is deleted.
	Label  string
	SHA    string
	RepoID int64 `json:"repo_id"`
}

type pull struct {
	Number                   int64
	URL                      string `json:"html_url"`
	State                    string
	Draft, Merged, Mergeable bool
	Head, Base               side
}

func (p pull) convert() forge.PullRequest {
	state := forge.PullOpen
	if p.Merged {
		state = forge.PullMerged
	} else if p.State != "open" {
		state = forge.PullClosed
	}
	return forge.PullRequest{
		Number: p.Number, URL: p.URL, State: state, Draft: p.Draft, Branch: p.Head.Label, Base: p.Base.Label, Head: p.Head.SHA,
		// One that was pushed to refs/for/ has no branch either.
		FromFork: p.Head.RepoID != p.Base.RepoID || p.Head.Label == "",
		// A draft is never mergeable. Nor is one that is being checked, for a moment after a push.
		Conflicts: state == forge.PullOpen && !p.Mergeable && !p.Draft,
	}
}

func (c *client) pullPath(number int64) string { return fmt.Sprint(c.repo, "/pulls/", number) }

func (c *client) PullRequest(ctx context.Context, number int64) (forge.PullRequest, error) {
	found, err := rest.Get[pull](ctx, c.api, c.pullPath(number))
	return found.convert(), err
}

func (c *client) FindPullRequest(ctx context.Context, branch string) (forge.PullRequest, error) {
	open, err := rest.List[pull](ctx, c.api, c.repo+"/pulls?state=open&"+pageSize)
	if err != nil {
		return forge.PullRequest{}, err
	}
	return forge.FromOwnBranch(rest.Map(open, pull.convert), branch)
}

type proposal struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
}

var draftPrefix = regexp.MustCompile(`(?i)^(WIP:|\[WIP\])\s*`)

// title marks a draft the one way that Gitea has.
func title(p forge.Proposal) string {
	if p.Draft {
		return "WIP: " + draftPrefix.ReplaceAllString(p.Title, "")
	}
	return p.Title
}

func (c *client) CreatePullRequest(ctx context.Context, p forge.Proposal) (forge.PullRequest, error) {
	created, err := rest.Send[pull](ctx, c.api, http.MethodPost, c.repo+"/pulls", proposal{Title: title(p), Body: p.Body, Head: p.Branch, Base: p.Base})
	return created.convert(), err
}

func (c *client) UpdatePullRequest(ctx context.Context, number int64, p forge.Proposal) (forge.PullRequest, error) {
	updated, err := rest.Send[pull](ctx, c.api, http.MethodPatch, c.pullPath(number), proposal{Title: title(p), Body: p.Body})
	return updated.convert(), err
}

func (c *client) PushedBy(ctx context.Context, p forge.PullRequest) (string, error) {
	entries, err := c.timeline(ctx, p.Number)
	for _, e := range slices.Backward(entries) {
		if e.Type == "pull_push" && strings.Contains(e.Body, p.Head) {
			return e.User.Login, nil
		}
	}
	return "", err
}

func (c *client) Branch(ctx context.Context, name string) (forge.Branch, error) {
	found, err := rest.Get[struct {
		Commit    struct{ ID string }
		Protected bool
	}](ctx, c.api, c.repo+"/branches/"+url.PathEscape(name))
	return forge.Branch{Head: found.Commit.ID, Protected: found.Protected}, err
}

// Reply posts a review of one line comment. Gitea's API has no replies, but its pages
// show all comments on one line as a thread.
func (c *client) Reply(ctx context.Context, number int64, id, body string) error {
	type line struct {
		Path string `json:"path"`
		Body string `json:"body"`
		New  int    `json:"new_position"`
		Old  int    `json:"old_position"`
	}
	type newReview struct {
		Event    string `json:"event"`
		Comments []line `json:"comments"`
	}
	reviews, err := c.submittedReviews(ctx, number)
	if err != nil {
		return err
	}
	for _, r := range slices.Backward(reviews) {
		comments, err := c.lineComments(ctx, number, r)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(comments, func(l lineComment) bool { return l.convert().ID == id }); i >= 0 {
			reply := line{Path: comments[i].Path, Body: body, New: comments[i].Position, Old: comments[i].OriginalPosition}
			_, err := rest.Send[struct{}](ctx, c.api, http.MethodPost, c.pullPath(number)+"/reviews", newReview{Event: "COMMENT", Comments: []line{reply}})
			return err
		}
	}
	return fmt.Errorf("the line comment %q: %w", id, forge.ErrNotFound)
}
