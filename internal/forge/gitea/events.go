package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// entry is one item of an issue's timeline.
type entry struct {
	ID        int64
	Type      string
	User      user
	Body      string
	Label     label
	OldTitle  string    `json:"old_title"`
	ReviewID  int64     `json:"review_id"`
	CreatedAt time.Time `json:"created_at"`
}

// timeline asks for no page, and so gets all. Gitea leaves entries out of a page after
// it has cut it, and does not say how many there are, so pages could not be followed.
func (c *client) timeline(ctx context.Context, number int64) ([]entry, error) {
	return rest.Get[[]entry](ctx, c.api, c.issuePath(number)+"/timeline")
}

func (c *client) Events(ctx context.Context, ref forge.Ref) ([]forge.Event, error) {
	entries, err := c.timeline(ctx, ref.Number)
	if err != nil {
		return nil, err
	}
	var events []forge.Event
	for _, e := range entries {
		event := forge.Event{ID: strconv.FormatInt(e.ID, 10), Author: e.User.convert(), At: e.CreatedAt}
		switch {
		case e.Type == "comment":
			event.Kind, event.Body = forge.Commented, e.Body
		// A label's removal has an empty body.
		case e.Type == "label" && e.Body == "1":
			event.Kind, event.Label = forge.LabelAdded, e.Label.Name
		case e.Type == "close":
			event.Kind = forge.Closed
		default:
			continue
		}
		events = append(events, event)
	}
	if ref.Pull {
		reviews, err := c.reviews(ctx, ref.Number, entries)
		if err != nil {
			return nil, err
		}
		events = append(events, reviews...)
	}
	slices.SortStableFunc(events, func(a, b forge.Event) int { return a.At.Compare(b.At) })
	return events, nil
}

type review struct {
	ID          int64
	User        user
	State, Body string
	Comments    int `json:"comments_count"`
}

type lineComment struct {
	ID         int64
	User       user
	Path, Body string
	// Position is a line of the new file, and OriginalPosition one of the old.
	Position         int
	OriginalPosition int       `json:"original_position"`
	CreatedAt        time.Time `json:"created_at"`
}

func (l lineComment) convert() forge.LineComment {
	return forge.LineComment{ID: strconv.FormatInt(l.ID, 10), Path: l.Path, Line: cmp.Or(l.Position, l.OriginalPosition), Body: l.Body}
}

func (c *client) submittedReviews(ctx context.Context, number int64) ([]review, error) {
	// Without a page this list is whole too.
	reviews, err := rest.Get[[]review](ctx, c.api, c.pullPath(number)+"/reviews")
	return slices.DeleteFunc(reviews, func(r review) bool { return r.State == "PENDING" || r.State == "REQUEST_REVIEW" }), err
}

func (c *client) lineComments(ctx context.Context, number int64, r review) ([]lineComment, error) {
	if r.Comments == 0 {
		return nil, nil
	}
	comments, err := rest.Get[[]lineComment](ctx, c.api, fmt.Sprint(c.pullPath(number), "/reviews/", r.ID, "/comments"))
	slices.SortFunc(comments, func(a, b lineComment) int { return cmp.Compare(a.ID, b.ID) })
	return comments, err
}

func (c *client) reviews(ctx context.Context, number int64, entries []entry) ([]forge.Event, error) {
	reviews, err := c.submittedReviews(ctx, number)
	if err != nil {
		return nil, err
	}
	var events []forge.Event
	for _, r := range reviews {
		// The review's own times are of its first draft, and of its latest change.
		submission := slices.IndexFunc(entries, func(e entry) bool { return e.Type == "review" && e.ReviewID == r.ID })
		if submission < 0 {
			continue
		}
		comments, err := c.lineComments(ctx, number, r)
		if err != nil {
			return nil, err
		}
		event := forge.Event{
			ID: fmt.Sprint("review-", r.ID), Kind: forge.Reviewed, Author: r.User.convert(), At: entries[submission].CreatedAt, Body: r.Body,
			Verdict: map[string]forge.Verdict{"APPROVED": forge.Approved, "REQUEST_CHANGES": forge.ChangesRequested}[r.State],
		}
		var replies []forge.Event
		for _, comment := range comments {
			// Gitea files a reply under the review that it answers, whoever wrote it. Comments
			// and the timeline's entries are numbered together, so a reply comes after the submission.
			if comment.ID < entries[submission].ID {
				event.Lines = append(event.Lines, comment.convert())
				continue
			}
			replies = append(replies, forge.Event{
				ID: strconv.FormatInt(comment.ID, 10), Kind: forge.Reviewed, Author: comment.User.convert(), At: comment.CreatedAt,
				Lines: []forge.LineComment{comment.convert()},
			})
		}
		events = append(append(events, event), replies...)
	}
	return events, nil
}
