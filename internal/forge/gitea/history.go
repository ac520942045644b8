package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// maxRevisions is how many Gitea keeps. It then drops some from the middle.
const maxRevisions = 20

// revision is an entry of the list of edits on an issue's page.
type revision struct {
	ID int64 `json:"value"`
	// HTML has the editor's name, and then the time.
	HTML string `json:"name"`
}

var (
	editTime = regexp.MustCompile(`datetime="([^"]+)"`)
	// diffMarkup matches the tags of a diff, and the text that it shows as removed. All text in a diff is escaped.
	diffMarkup = regexp.MustCompile(`<span class=['"]gd['"]>[^<]*</span>|<[^>]*>`)
)

// convert gives a revision whose time cannot be read the zero time.
func (r revision) convert() forge.Revision {
	converted := forge.Revision{Deleted: strings.Contains(r.HTML, "data-history-is-deleted")}
	if times := editTime.FindAllStringSubmatch(r.HTML, -1); len(times) > 0 {
		converted.At, _ = time.Parse(time.RFC3339, times[len(times)-1][1])
	}
	return converted
}

func (c *client) AsOf(ctx context.Context, issue forge.Issue, at time.Time) (forge.Issue, error) {
	entries, err := c.timeline(ctx, issue.Number)
	if err != nil {
		return issue, err
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Type == "change_title" && !e.CreatedAt.Before(at) }); i >= 0 {
		issue.Title = entries[i].OldTitle
	}
	issue.Body, err = c.bodyAsOf(ctx, issue, at)
	return issue, err
}

// bodyAsOf reads the history that the issue's page shows, since the API has none.
func (c *client) bodyAsOf(ctx context.Context, issue forge.Issue, at time.Time) (string, error) {
	path := fmt.Sprint("/issues/", issue.Number, "/content-history")
	list, err := rest.Get[struct{ Results []revision }](ctx, c.web, path+"/list")
	_, limited := errors.AsType[*forge.RateLimitError](err)
	refusal, refused := errors.AsType[*rest.Error](err)
	switch {
	case limited || refused && refusal.Status >= http.StatusInternalServerError:
		return "", err
	// The page takes signing in, so any later change of the issue may have been an edit.
	case err != nil && issue.UpdatedAt.After(at):
		return "", forge.ErrTextLost
	case len(list.Results) < 2:
		return issue.Body, nil
	}
	slices.SortFunc(list.Results, func(a, b revision) int { return cmp.Compare(a.ID, b.ID) })
	history := rest.Map(list.Results, revision.convert)
	if slices.ContainsFunc(history, func(r forge.Revision) bool { return r.At.IsZero() }) {
		return "", forge.ErrTextLost
	}
	if history[len(history)-1].At.Before(at) {
		return issue.Body, nil
	}
	stood, err := forge.RevisionAsOf(history, maxRevisions, at)
	if err != nil {
		return "", err
	}
	detail, err := rest.Get[struct{ DiffHTML string }](ctx, c.web, fmt.Sprint(path, "/detail?history_id=", list.Results[stood].ID))
	if err == nil && detail.DiffHTML == "" {
		err = forge.ErrTextLost
	}
	return html.UnescapeString(diffMarkup.ReplaceAllString(detail.DiffHTML, "")), err
}
