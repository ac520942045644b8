package github

import (
	"context"
	"slices"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// maxEdits is as many as editsQuery asks for.
const maxEdits = 100

// editsQuery asks for what only GraphQL tells. Changes of the title are not among the edits.
const editsQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) { ... on Comment {
    body lastEditedAt userContentEdits(first: 100) { nodes { editedAt deletedAt diff } }
  } } }
}`

type edit struct {
	EditedAt, DeletedAt time.Time
	// Diff is the whole body after the edit, in spite of its name.
	Diff string
}

func (c *client) AsOf(ctx context.Context, issue forge.Issue, at time.Time) (forge.Issue, error) {
	entries, err := c.timeline(ctx, issue.Number)
	if err != nil {
		return issue, err
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Event == "renamed" && !e.CreatedAt.Before(at) }); i >= 0 {
		issue.Title = entries[i].Rename.From
	}
	found, err := query[struct {
		Repository struct {
			IssueOrPullRequest struct {
				Body             string
				LastEditedAt     time.Time
				UserContentEdits struct{ Nodes []edit }
			}
		}
	}](ctx, c, editsQuery, variables{Owner: c.owner, Name: c.name, Number: issue.Number})
	now := found.Repository.IssueOrPullRequest
	if err != nil || now.LastEditedAt.Before(at) {
		return issue, err
	}
	edits := now.UserContentEdits.Nodes
	// GitHub promises neither that the newest is first, nor that a diff is a whole body. This checks both.
	if len(edits) == 0 || edits[0].Diff != now.Body || !slices.IsSortedFunc(edits, func(a, b edit) int { return b.EditedAt.Compare(a.EditedAt) }) {
		return issue, forge.ErrTextLost
	}
	slices.Reverse(edits)
	history := rest.Map(edits, func(e edit) forge.Revision { return forge.Revision{At: e.EditedAt, Deleted: !e.DeletedAt.IsZero()} })
	stood, err := forge.RevisionAsOf(history, maxEdits, at)
	issue.Body = edits[stood].Diff
	return issue, err
}
