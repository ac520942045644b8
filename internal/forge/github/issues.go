package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type label struct{ Name string }

type issue struct {
	Number             int64
	URL                string `json:"html_url"`
	Title, Body, State string
	User               user
	Labels             []label
	PullRequest        *struct{} `json:"pull_request"`
	CreatedAt          time.Time `json:"created_at"`
	UpdatedAt          time.Time `json:"updated_at"`
}

func (i issue) convert() forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: i.Number, Pull: i.PullRequest != nil}, URL: i.URL, Title: i.Title, Body: i.Body, Author: i.User.convert(),
		Labels: rest.Map(i.Labels, func(l label) string { return l.Name }), Open: i.State == "open", CreatedAt: i.CreatedAt, UpdatedAt: i.UpdatedAt,
	}
}

// issues lists by age, so that one which is updated meanwhile does not move to a page that was read.
func (c *client) issues(ctx context.Context, filter string) ([]forge.Issue, error) {
	found, err := rest.List[issue](ctx, c.api, c.repo+"/issues?sort=created&direction=asc&"+pageSize+"&"+filter)
	return rest.Map(slices.CompactFunc(found, func(a, b issue) bool { return a.Number == b.Number }), issue.convert), err
}

func (c *client) Labelled(ctx context.Context, name string) ([]forge.Issue, error) {
	return c.issues(ctx, "state=open&labels="+url.QueryEscape(name))
}

func (c *client) UpdatedSince(ctx context.Context, since time.Time) ([]forge.Issue, error) {
	return c.issues(ctx, "state=all&since="+since.UTC().Format(time.RFC3339))
}

func (c *client) issuePath(number int64) string { return fmt.Sprint(c.repo, "/issues/", number) }

func (c *client) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, error) {
	found, err := rest.Get[issue](ctx, c.api, c.issuePath(ref.Number))
	return found.convert(), err
}

type text struct {
	Body string `json:"body"`
}

func (c *client) write(ctx context.Context, method, path, body string) error {
	_, err := rest.Send[struct{}](ctx, c.api, method, path, text{body})
	return err
}

func (c *client) Comment(ctx context.Context, ref forge.Ref, body string) error {
	return c.write(ctx, http.MethodPost, c.issuePath(ref.Number)+"/comments", body)
}

func (c *client) EditComment(ctx context.Context, _ forge.Ref, id, body string) error {
	return c.write(ctx, http.MethodPatch, c.repo+"/issues/comments/"+url.PathEscape(strings.TrimPrefix(id, commentPrefix)), body)
}
