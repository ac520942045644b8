package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// issue is also as much of a merge request as is like one.
type issue struct {
	IID                       int64
	URL                       string `json:"web_url"`
	Title, Description, State string
	Author                    user
	Labels                    []string
	CreatedAt                 time.Time `json:"created_at"`
	UpdatedAt                 time.Time `json:"updated_at"`
}

func (c *client) convertIssue(ctx context.Context, i issue, pull bool) (forge.Issue, error) {
	author, err := c.convertUser(ctx, i.Author)
	return forge.Issue{
		Ref: forge.Ref{Number: i.IID, Pull: pull}, URL: i.URL, Title: i.Title, Body: i.Description, Author: author,
		Labels: i.Labels, Open: isOpen(i.State), CreatedAt: i.CreatedAt, UpdatedAt: i.UpdatedAt,
	}, err
}

// isOpen counts a merge request that is locked while it is being merged.
func isOpen(state string) bool { return state == "opened" || state == "locked" }

func (c *client) collection(pull bool) string {
	if pull {
		return c.project + "/merge_requests"
	}
	return c.project + "/issues"
}

func (c *client) path(ref forge.Ref) string {
	return fmt.Sprint(c.collection(ref.Pull), "/", ref.Number)
}

// issues lists by age, so that one which is updated meanwhile does not move to a page that was read.
func (c *client) issues(ctx context.Context, filter string) ([]forge.Issue, error) {
	var all []forge.Issue
	for _, pull := range []bool{false, true} {
		found, err := rest.List[issue](ctx, c.api, c.collection(pull)+"?order_by=created_at&sort=asc&"+pageSize+"&"+filter)
		if err != nil {
			return nil, err
		}
		for _, i := range slices.CompactFunc(found, func(a, b issue) bool { return a.IID == b.IID }) {
			converted, err := c.convertIssue(ctx, i, pull)
			if err != nil {
				return nil, err
			}
			all = append(all, converted)
		}
	}
	return all, nil
}

func (c *client) Labelled(ctx context.Context, label string) ([]forge.Issue, error) {
	found, err := c.issues(ctx, "state=opened&labels="+url.QueryEscape(label))
	// In that filter, the names Any and None mean something else.
	return slices.DeleteFunc(found, func(i forge.Issue) bool { return !i.HasLabel(label) }), err
}

func (c *client) UpdatedSince(ctx context.Context, since time.Time) ([]forge.Issue, error) {
	return c.issues(ctx, "updated_after="+since.UTC().Format(time.RFC3339Nano))
}

func (c *client) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, error) {
	found, err := rest.Get[issue](ctx, c.api, c.path(ref))
	if err != nil {
		return forge.Issue{}, err
	}
	return c.convertIssue(ctx, found, ref.Pull)
}

// AsOf goes by the notes in which GitLab itself records each edit. They do not hold the earlier text.
func (c *client) AsOf(ctx context.Context, issue forge.Issue, at time.Time) (forge.Issue, error) {
	notes, err := c.notes(ctx, issue.Ref)
	if slices.ContainsFunc(notes, func(n note) bool {
		return n.System && !n.CreatedAt.Before(at) && (strings.Contains(n.Body, "changed the description") || strings.Contains(n.Body, "changed title"))
	}) {
		err = forge.ErrTextLost
	}
	return issue, err
}

// quickAction matches the start of a line that GitLab could run as a command, such as /merge.
var quickAction = regexp.MustCompile(`(?m)^(\r*)/`)

// inert keeps a text from running quick actions with the credential's rights. They must begin their line.
func inert(text string) string { return quickAction.ReplaceAllString(text, "$1\u200b/") }

type text struct {
	Body string `json:"body"`
}

func (c *client) write(ctx context.Context, method, path, body string) error {
	_, err := rest.Send[struct{}](ctx, c.api, method, path, text{inert(body)})
	return err
}

func (c *client) Comment(ctx context.Context, ref forge.Ref, body string) error {
	return c.write(ctx, http.MethodPost, c.path(ref)+"/notes", body)
}

func (c *client) EditComment(ctx context.Context, ref forge.Ref, id, body string) error {
	return c.write(ctx, http.MethodPut, c.path(ref)+"/notes/"+url.PathEscape(strings.TrimPrefix(id, notePrefix)), body)
}
