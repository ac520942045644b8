package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// commentPrefix starts a comment's Event.ID. Comments, events and reviews are numbered apart.
const commentPrefix = "comment-"

type entry struct {
	ID          int64
	Event, Body string
	Actor, User user
	Label       label
	Rename      struct{ From string }
	CreatedAt   time.Time `json:"created_at"`
}

func (c *client) timeline(ctx context.Context, number int64) ([]entry, error) {
	return rest.List[entry](ctx, c.api, c.issuePath(number)+"/timeline?"+pageSize)
}

func (c *client) Events(ctx context.Context, ref forge.Ref) ([]forge.Event, error) {
	entries, err := c.timeline(ctx, ref.Number)
	var events []forge.Event
	for _, e := range entries {
		event := forge.Event{ID: fmt.Sprint("event-", e.ID), Author: e.Actor.convert(), At: e.CreatedAt}
		switch e.Event {
		case "commented":
			event.ID, event.Kind, event.Author, event.Body = fmt.Sprint(commentPrefix, e.ID), forge.Commented, e.User.convert(), e.Body
		case "labeled":
			event.Kind, event.Label = forge.LabelAdded, e.Label.Name
		case "closed":
			event.Kind = forge.Closed
		default:
			continue
		}
		events = append(events, event)
	}
	if err != nil || !ref.Pull {
		return events, err
	}
	reviews, err := c.reviews(ctx, ref.Number)
	events = append(events, reviews...)
	slices.SortStableFunc(events, func(a, b forge.Event) int { return a.At.Compare(b.At) })
	return events, err
}

type review struct {
	ID          int64
	User        user
	Body, State string
	SubmittedAt time.Time `json:"submitted_at"`
}

type lineComment struct {
	ID         int64
	ReviewID   int64 `json:"pull_request_review_id"`
	InReplyTo  int64 `json:"in_reply_to_id"`
	Path, Body string
	Line       int
}

var verdicts = map[string]forge.Verdict{"APPROVED": forge.Approved, "CHANGES_REQUESTED": forge.ChangesRequested}

// reviews reads the lines after the reviews, so that one which is submitted meanwhile never comes without them.
func (c *client) reviews(ctx context.Context, number int64) ([]forge.Event, error) {
	reviews, err := rest.List[review](ctx, c.api, c.pullPath(number)+"/reviews?"+pageSize)
	if err != nil || len(reviews) == 0 {
		return nil, err
	}
	comments, err := rest.List[lineComment](ctx, c.api, c.pullPath(number)+"/comments?sort=created&direction=asc&"+pageSize)
	lines := map[int64][]forge.LineComment{}
	for _, l := range comments {
		// Only the first comment of a thread takes replies.
		lines[l.ReviewID] = append(lines[l.ReviewID], forge.LineComment{ID: fmt.Sprint(cmp.Or(l.InReplyTo, l.ID)), Path: l.Path, Line: l.Line, Body: l.Body})
	}
	var events []forge.Event
	for _, r := range reviews {
		if r.State != "PENDING" {
			events = append(events, forge.Event{
				ID: fmt.Sprint("review-", r.ID), Kind: forge.Reviewed, Author: r.User.convert(), At: r.SubmittedAt,
				Body: r.Body, Verdict: verdicts[r.State], Lines: lines[r.ID],
			})
		}
	}
	return events, err
}
