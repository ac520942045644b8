// Package forgetest holds what every client of a forge must do, as a suite of tests.
package forgetest

import (
	"context"
	"net/http"
	"testing"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/protocol/repourl"
)

// The accounts that a Repository has.
const (
	// Agent owns the token, and may write.
	Agent = "app-bot"
	// Writer is a person who may write.
	Writer = "maintainer"
	// Stranger is a person who may only read.
	Stranger = "stranger"
	// Bot is a bot that can comment.
	Bot = "review-bot"
)

// Repository is a public repository on a forge, or on a stand-in for one, as people use it.
// Its default branch is main. Its lists have pages of at most PageSize items. Every method
// fails the test when it cannot do its job, and those that name no account act as Writer.
type Repository interface {
	URL() string
	// Token is Agent's.
	Token() string
	OpenIssue(as, title, body string) forge.Ref
	Edit(as string, ref forge.Ref, title, body string)
	// KeepsRevisions reports whether the forge tells what an issue said before an edit.
	KeepsRevisions() bool
	// Label creates the label if need be.
	Label(ref forge.Ref, name string)
	Unlabel(ref forge.Ref, name string)
	Comment(as string, ref forge.Ref, body string)
	Close(ref forge.Ref)
	// Commit writes a file on a branch, which starts from main if it is new, and returns the commit.
	Commit(as, branch, path, content string) string
	// OpenFromFork has Stranger open a pull request from a branch of a fork.
	OpenFromFork(branch string) forge.Ref
	// Review submits a review. The IDs of its lines are ignored.
	Review(as string, pull int64, verdict forge.Verdict, body string, lines ...forge.LineComment)
	// SetCheck reports a check's state, as CI does.
	SetCheck(commit string, check forge.Check)
	Merge(pull int64)
	// SignWebhook returns the header with which the forge would send a body.
	SignWebhook(body []byte, secret string) http.Header
}

// PageSize is small, so that short lists have several pages.
const PageSize = 3

// Options reach a repository with a token.
func Options(t testing.TB, url, token string) forge.Options {
	t.Helper()
	repository, err := repourl.Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	return forge.Options{Repository: repository, Token: func(context.Context) (string, error) { return token, nil }}
}
