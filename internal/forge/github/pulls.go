package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type side struct {
	Ref, SHA string
	// Repo is empty once a fork is deleted.
	Repo struct{ ID int64 }
}

type pull struct {
	Number   int64
	NodeID   string `json:"node_id"`
	URL      string `json:"html_url"`
	State    string
	Draft    bool
	MergedAt string `json:"merged_at"`
	// Mergeable is absent until GitHub has tried the merge.
	Mergeable  *bool
	Head, Base side
}

func (p pull) convert() forge.PullRequest {
	state := forge.PullOpen
	if p.MergedAt != "" {
		state = forge.PullMerged
	} else if p.State != "open" {
		state = forge.PullClosed
	}
	return forge.PullRequest{
		Number: p.Number, URL: p.URL, State: state, Draft: p.Draft, Branch: p.Head.Ref, Base: p.Base.Ref, Head: p.Head.SHA,
		FromFork: p.Head.Repo.ID != p.Base.Repo.ID, Conflicts: state == forge.PullOpen && p.Mergeable != nil && !*p.Mergeable,
	}
}

func (c *client) pullPath(number int64) string { return fmt.Sprint(c.repo, "/pulls/", number) }

func (c *client) PullRequest(ctx context.Context, number int64) (forge.PullRequest, error) {
	found, err := rest.Get[pull](ctx, c.api, c.pullPath(number))
	return found.convert(), err
}

func (c *client) FindPullRequest(ctx context.Context, branch string) (forge.PullRequest, error) {
	open, err := rest.List[pull](ctx, c.api, c.repo+"/pulls?state=open&head="+url.QueryEscape(c.owner+":"+branch)+"&"+pageSize)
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
	Draft bool   `json:"draft,omitempty"`
}

func (c *client) CreatePullRequest(ctx context.Context, p forge.Proposal) (forge.PullRequest, error) {
	created, err := rest.Send[pull](ctx, c.api, http.MethodPost, c.repo+"/pulls", proposal{Title: p.Title, Body: p.Body, Head: p.Branch, Base: p.Base, Draft: p.Draft})
	return created.convert(), err
}

func (c *client) UpdatePullRequest(ctx context.Context, number int64, p forge.Proposal) (forge.PullRequest, error) {
	updated, err := rest.Send[pull](ctx, c.api, http.MethodPatch, c.pullPath(number), proposal{Title: p.Title, Body: p.Body})
	if err == nil && updated.Draft != p.Draft {
		mutation := "markPullRequestReadyForReview"
		if updated.Draft = p.Draft; p.Draft {
			mutation = "convertPullRequestToDraft"
		}
		_, err = query[struct{}](ctx, c, "mutation($id: ID!) { "+mutation+"(input: {pullRequestId: $id}) { clientMutationId } }", variables{ID: updated.NodeID})
	}
	return updated.convert(), err
}

func (c *client) PushedBy(ctx context.Context, p forge.PullRequest) (string, error) {
	latest, err := rest.Get[[]struct {
		After string
		Actor user
	}](ctx, c.api, c.repo+"/activity?ref="+url.QueryEscape("refs/heads/"+p.Branch))
	for _, push := range latest {
		if push.After == p.Head {
			return push.Actor.Login, nil
		}
	}
	if rest.Unavailable(err) {
		return "", nil
	}
	return "", err
}

func (c *client) Branch(ctx context.Context, name string) (forge.Branch, error) {
	found, err := rest.Get[struct {
		Commit    struct{ SHA string }
		Protected bool
	}](ctx, c.api, c.repo+"/branches/"+url.PathEscape(name))
	return forge.Branch{Head: found.Commit.SHA, Protected: found.Protected}, err
}

func (c *client) Reply(ctx context.Context, number int64, id, body string) error {
	return c.write(ctx, http.MethodPost, c.pullPath(number)+"/comments/"+url.PathEscape(id)+"/replies", body)
}
