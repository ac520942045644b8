package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// notePrefix starts the Event.ID of a comment, and of a review, which goes by its first note.
const notePrefix = "note-"

// reviewGap is the longest time between two notes of one review. GitLab's API does not say which
// notes were submitted together. A review that it stores more slowly arrives in parts.
const reviewGap = time.Second

type note struct {
	ID               int64
	Body             string
	Author           user
	System, Internal bool
	CreatedAt        time.Time `json:"created_at"`
	// Position is set for a comment on the changes.
	Position *struct {
		Path string `json:"new_path"`
		Line int    `json:"new_line"`
	}
	discussion string
}

func (n note) verdict() forge.Verdict {
	if !n.System {
		return ""
	}
	return map[string]forge.Verdict{"approved this merge request": forge.Approved, "requested changes": forge.ChangesRequested}[n.Body]
}

// notes returns the notes, oldest first. Internal ones are left out, since the agent could quote them in public.
func (c *client) notes(ctx context.Context, ref forge.Ref) ([]note, error) {
	discussions, err := rest.List[struct {
		ID    string
		Notes []note
	}](ctx, c.api, c.path(ref)+"/discussions?"+pageSize)
	var notes []note
	for _, discussion := range discussions {
		for _, n := range discussion.Notes {
			if n.discussion = discussion.ID; !n.Internal {
				notes = append(notes, n)
			}
		}
	}
	slices.SortFunc(notes, func(a, b note) int { return cmp.Compare(a.ID, b.ID) })
	return notes, err
}

// commentsAndReviews never returns a review that may still grow: it would be delivered once, without its last lines.
func (c *client) commentsAndReviews(ctx context.Context, ref forge.Ref) ([]forge.Event, error) {
	for seen := -1; ; {
		notes, err := c.notes(ctx, ref)
		if err != nil {
			return nil, err
		}
		events, err := c.group(ctx, notes)
		// The minute leaves room for clocks that differ.
		recent := func(e forge.Event) bool { return e.Kind == forge.Reviewed && time.Since(e.At) < time.Minute }
		if err != nil || len(notes) == seen || !slices.ContainsFunc(events, recent) {
			return events, err
		}
		seen = len(notes)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(reviewGap):
		}
	}
}

// group makes one review of a line comment or a verdict, and the notes that its author added straight after it.
func (c *client) group(ctx context.Context, notes []note) ([]forge.Event, error) {
	var events []forge.Event
	var previous time.Time
	for _, n := range notes {
		if n.System && n.verdict() == "" {
			continue
		}
		last := len(events) - 1
		if last < 0 || events[last].Kind != forge.Reviewed || events[last].Author.ID != n.Author.ID || n.CreatedAt.Sub(previous) > reviewGap {
			author, err := c.convertUser(ctx, n.Author)
			if err != nil {
				return nil, err
			}
			events = append(events, forge.Event{ID: fmt.Sprint(notePrefix, n.ID), Kind: forge.Commented, Author: author, At: n.CreatedAt})
		}
		switch event := &events[len(events)-1]; {
		case n.System:
			event.Kind, event.Verdict = forge.Reviewed, n.verdict()
		case n.Position != nil:
			event.Kind = forge.Reviewed
			event.Lines = append(event.Lines, forge.LineComment{ID: n.discussion, Path: n.Position.Path, Line: n.Position.Line, Body: n.Body})
		default:
			event.Body = strings.TrimPrefix(event.Body+"\n\n"+n.Body, "\n\n")
		}
		previous = n.CreatedAt
	}
	return events, nil
}
