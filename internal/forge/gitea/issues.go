package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type label struct{ Name string }

type issue struct {
	Number      int64
	URL         string `json:"html_url"`
	Title, Body string
	State       string
	User        user
	Labels      []label
	PullRequest *struct{} `json:"pull_request"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

func (i issue) convert() forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: i.Number, Pull: i.PullRequest != nil}, URL: i.URL, Title: i.Title, Body: i.Body, Author: i.User.convert(),
		Labels: rest.Map(i.Labels, func(l label) string { return l.Name }), Open: i.State == "open", CreatedAt: i.CreatedAt, UpdatedAt: i.UpdatedAt,
	}
}

func (c *client) issuePath(number int64) string { return fmt.Sprint(c.repo, "/issues/", number) }

func (c *client) issues(ctx context.Context, query url.Values) ([]forge.Issue, error) {
	issues, err := rest.List[issue](ctx, c.api, c.repo+"/issues?"+pageSize+"&"+query.Encode())
	return rest.Map(issues, issue.convert), err
}

func (c *client) Labelled(ctx context.Context, name string) ([]forge.Issue, error) {
	issues, err := c.issues(ctx, url.Values{"state": {"open"}, "labels": {name}})
	// Gitea drops a filter for a label that does not exist, and lists everything.
	return slices.DeleteFunc(issues, func(i forge.Issue) bool { return !i.HasLabel(name) }), err
}

func (c *client) UpdatedSince(ctx context.Context, since time.Time) ([]forge.Issue, error) {
	return c.issues(ctx, url.Values{"state": {"all"}, "since": {since.UTC().Format(time.RFC3339)}})
}

func (c *client) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, error) {
	found, err := rest.Get[issue](ctx, c.api, c.issuePath(ref.Number))
	return found.convert(), err
}

type commentBody struct {
	Body string `json:"body"`
}

func (c *client) Comment(ctx context.Context, ref forge.Ref, body string) error {
	_, err := rest.Send[struct{}](ctx, c.api, http.MethodPost, c.issuePath(ref.Number)+"/comments", commentBody{body})
	return err
}

func (c *client) EditComment(ctx context.Context, _ forge.Ref, id, body string) error {
	_, err := rest.Send[struct{}](ctx, c.api, http.MethodPatch, c.repo+"/issues/comments/"+url.PathEscape(id), commentBody{body})
	return err
}
