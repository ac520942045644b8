// Package forge says what agentrun needs of GitHub, GitLab or Gitea, in words that fit all three.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/protocol/repourl"
)

// Client works on one repository. Its lists are whole, however the forge pages them.
// It is safe for concurrent use, and never repeats a write by itself.
type Client interface {
	// Access says who the credential is, and what it may do.
	Access(ctx context.Context) (Access, error)
	// MayWrite reports whether a user may push to the repository.
	MayWrite(ctx context.Context, user User) (bool, error)

	// Labelled lists the open issues and pull requests that have a label.
	Labelled(ctx context.Context, label string) ([]Issue, error)
	// UpdatedSince lists the issues and pull requests, open or not, whose UpdatedAt is not before a time.
	UpdatedSince(ctx context.Context, since time.Time) ([]Issue, error)
	// Issue reads an issue, or the part of a pull request that is like one.
	Issue(ctx context.Context, ref Ref) (Issue, error)
	// Events lists what was said and done there, oldest first. Reviews that are not submitted are left out.
	Events(ctx context.Context, ref Ref) ([]Event, error)
	// AsOf returns an issue that was just read, with the title and the body that it had just before a time.
	// ErrTextLost means that they may have changed since, and that the forge does not say from what.
	AsOf(ctx context.Context, issue Issue, at time.Time) (Issue, error)

	// PullRequest reads a pull request.
	PullRequest(ctx context.Context, number int64) (PullRequest, error)
	// FindPullRequest returns the open pull request from one of the repository's own branches, or ErrNotFound.
	FindPullRequest(ctx context.Context, branch string) (PullRequest, error)
	// CreatePullRequest opens a pull request.
	CreatePullRequest(ctx context.Context, proposal Proposal) (PullRequest, error)
	// UpdatePullRequest sets a pull request's title and body, and whether it is a draft.
	UpdatePullRequest(ctx context.Context, number int64, proposal Proposal) (PullRequest, error)
	// PushedBy returns the login of whoever pushed a pull request's head, or "" if the forge does not say.
	PushedBy(ctx context.Context, pull PullRequest) (string, error)
	// Branch reads a branch.
	Branch(ctx context.Context, name string) (Branch, error)

	// Checks lists the latest result of each check of a commit.
	Checks(ctx context.Context, commit string) ([]Check, error)
	// LogTail returns the last MaxLogBytes of a check's log, or "" if the forge has none.
	LogTail(ctx context.Context, check Check) (string, error)

	// Comment posts a comment.
	Comment(ctx context.Context, ref Ref, body string) error
	// EditComment replaces the body of the comment with this Event.ID.
	EditComment(ctx context.Context, ref Ref, id, body string) error
	// Reply answers the LineComment with this ID, in its thread.
	Reply(ctx context.Context, pull int64, id, body string) error

	// VerifyWebhook reports whether the forge sent a request, given a secret that is not empty.
	VerifyWebhook(header http.Header, body []byte, secret string) bool
}

// MaxLogBytes is how much of the end of a log LogTail returns.
const MaxLogBytes = 4 << 10

// Options say how to reach a repository.
type Options struct {
	Repository repourl.Repository
	// Token returns the credential. It is called for each request, since tokens are renewed.
	Token func(context.Context) (string, error)
	// Transport makes the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
}

// Errors that any method may wrap.
var (
	ErrUnauthorized = errors.New("the forge does not accept the credential")
	ErrForbidden    = errors.New("the credential lacks a right")
	ErrNotFound     = errors.New("not found")
)

// RateLimitError says that the forge takes no requests for now.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "the forge's rate limit is reached until " + e.Until.UTC().Format(time.RFC3339)
}

// Access is what a credential may do.
type Access struct {
	// Login is the author of what the credential posts.
	Login         string
	DefaultBranch string
	CanPush       bool
	// CanChangeWorkflows is set if a push with the credential can change what CI runs.
	CanChangeWorkflows bool
}

// User is an account.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

// Ref names an issue or a pull request. GitLab numbers the two apart.
type Ref struct {
	Number int64
	Pull   bool
}

func (r Ref) String() string {
	if r.Pull {
		return fmt.Sprint("pull request ", r.Number)
	}
	return fmt.Sprint("issue ", r.Number)
}

// Issue is an issue, or the part of a pull request that is like one.
type Issue struct {
	Ref
	URL    string
	Title  string
	Body   string
	Author User
	Labels []string
	Open   bool
	// CreatedAt and UpdatedAt, like all the forge's times, may have whole seconds only.
	CreatedAt time.Time
	// UpdatedAt moves with each Event, edit, push, merge and closing, but not with checks.
	UpdatedAt time.Time
}

// HasLabel reports whether the issue has a label, in any case of its letters.
func (i Issue) HasLabel(name string) bool {
	return slices.ContainsFunc(i.Labels, func(label string) bool { return strings.EqualFold(label, name) })
}

// EventKind is the kind of an Event.
type EventKind string

// The kinds of Event.
const (
	Commented EventKind = "Commented"
	Reviewed  EventKind = "Reviewed"
	// LabelAdded is also there for a label that an issue was opened with.
	LabelAdded EventKind = "LabelAdded"
	Closed     EventKind = "Closed"
)

// Event is something that a user said or did on an issue or a pull request.
type Event struct {
	// ID is unique among the repository's events of all kinds, and has no white space.
	ID     string
	Kind   EventKind
	Author User
	At     time.Time
	// Body is the text of a comment or a review.
	Body string
	// Label is the one that was added.
	Label   string
	Verdict Verdict
	// Lines are a review's line comments. One that stands alone, such as a reply, is a review of its own.
	Lines []LineComment
}

// Verdict is what a review concludes. It is empty for one that only comments.
type Verdict string

// The verdicts.
const (
	Approved         Verdict = "Approved"
	ChangesRequested Verdict = "ChangesRequested"
)

// LineComment is a comment on a place in a pull request's changes.
type LineComment struct {
	// ID is what Reply takes.
	ID   string
	Path string
	// Line is 0 if the comment is on the whole file, or its line is gone.
	Line int
	Body string
}

// PullState is where a pull request stands.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "Open"
	PullMerged PullState = "Merged"
	PullClosed PullState = "Closed"
)

// PullRequest is a pull request, or a merge request.
type PullRequest struct {
	Number int64
	URL    string
	State  PullState
	Draft  bool
	// Branch is what would be merged into Base, and Head is its commit.
	Branch, Base, Head string
	// FromFork is set if Branch is not one of the repository's own.
	FromFork bool
	// Conflicts is set if the forge says that it cannot merge the two.
	Conflicts bool
}

// Branch is one of the repository's branches.
type Branch struct {
	// Head is the commit that it points at.
	Head      string
	Protected bool
}

// Proposal is what a pull request should say. Updates ignore Branch and Base.
type Proposal struct {
	Branch, Base string
	Title, Body  string
	Draft        bool
}

// CheckState is where a check stands.
type CheckState string

// The states of a check. One that is skipped or neutral has passed.
const (
	CheckPending CheckState = "Pending"
	CheckPassed  CheckState = "Passed"
	CheckFailed  CheckState = "Failed"
)

// Check is a commit status, a check run or a job.
type Check struct {
	Name        string
	State       CheckState
	Description string
	URL         string
	// LogID is the client's own way to the log, if there is one.
	LogID string
}
