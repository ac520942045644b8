package gitlab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// change is a change of labels or of state.
type change struct {
	ID            int64
	User          user
	Action, State string
	Label         struct{ Name string }
	CreatedAt     time.Time `json:"created_at"`
}

func (c *client) Events(ctx context.Context, ref forge.Ref) ([]forge.Event, error) {
	labels, labelsErr := rest.List[change](ctx, c.api, c.path(ref)+"/resource_label_events?"+pageSize)
	states, statesErr := rest.List[change](ctx, c.api, c.path(ref)+"/resource_state_events?"+pageSize)
	events, err := c.commentsAndReviews(ctx, ref)
	if err := errors.Join(labelsErr, statesErr, err); err != nil {
		return nil, err
	}
	for _, change := range slices.Concat(labels, states) {
		event := forge.Event{ID: fmt.Sprint("label-", change.ID), Kind: forge.LabelAdded, At: change.CreatedAt, Label: change.Label.Name}
		if change.State == "closed" {
			event.ID, event.Kind = fmt.Sprint("state-", change.ID), forge.Closed
		} else if change.Action != "add" {
			continue
		}
		if event.Author, err = c.convertUser(ctx, change.User); err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b forge.Event) int { return a.At.Compare(b.At) })
	return events, nil
}
