// Package forgeserver stands in for GitHub and GitLab, which cannot be run in a test. One model of
// a repository, with real git behind it, is served in either's API.
package forgeserver

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/gitserver"
)

const (
	fullName = "team/app"
	token    = "stand-in-0a1b2c3d4e5f6a7b8c9d"
)

// accounts holds each login at the place of its id.
var accounts = []string{"", forgetest.Agent, forgetest.Writer, forgetest.Stranger, forgetest.Bot}

func accountID(login string) int { return slices.Index(accounts, login) }
func mayWrite(login string) bool { return login == forgetest.Agent || login == forgetest.Writer }

// Repository is a forgetest.Repository on a server of its own.
type Repository struct {
	// Observe, if set before the first request, sees each call of the API that succeeds.
	Observe func(Call)
	// FineGrained makes the token one of those that GitHub does not let read check runs.
	FineGrained bool
	// PageSize is forgetest's, unless it is set before the first request.
	PageSize int

	t       testing.TB
	git     *gitserver.Repositories
	origin  string
	dialect dialect

	mu      sync.Mutex
	lastID  int64
	topics  []*topic
	checks  []check
	pushes  []push
	app     *App
	limited bool
}

// topic is an issue or a pull request.
type topic struct {
	forge.Issue
	history []happening
	// These are a pull request's.
	branch, base, head  string
	draft, merged, fork bool
	// conflicted is what a trial merge gave when the repository had had triedAfter pushes.
	conflicted bool
	triedAfter int
}

// happening is an entry of a topic's history. Its kind is a forge.EventKind, or one of those below.
type happening struct {
	id     int64
	kind   forge.EventKind
	author string
	at     time.Time
	// text is a comment's or a review's, a label's name, or the body or title that an edit replaced.
	text    string
	verdict forge.Verdict
	lines   []line
}

const (
	unlabelled forge.EventKind = "Unlabelled"
	edited     forge.EventKind = "Edited"
	renamed    forge.EventKind = "Renamed"
)

type line struct {
	forge.LineComment
	// thread is the id of the first comment at this place.
	id, thread int64
}

type check struct {
	forge.Check
	id          int64
	commit, log string
	// job is set for the forge's own CI.
	job bool
}

type push struct{ by, branch, commit string }

// lock returns the function that unlocks.
func (r *Repository) lock() func() {
	r.mu.Lock()
	return r.mu.Unlock
}

func (r *Repository) nextID() int64 {
	r.lastID++
	return 1000 + r.lastID
}

func (r *Repository) now() time.Time { return time.Now().UTC().Truncate(r.dialect.precision) }

// find returns nil if there is no such topic.
func (r *Repository) find(ref forge.Ref) *topic {
	for _, t := range r.topics {
		if t.Number == ref.Number && (t.Pull == ref.Pull || r.dialect.sharedNumbers) {
			return t
		}
	}
	return nil
}

func (r *Repository) open(as, title, body string, pull bool) *topic {
	ref := forge.Ref{Number: 1, Pull: pull}
	for r.find(ref) != nil {
		ref.Number++
	}
	t := &topic{Issue: forge.Issue{
		Ref: ref, URL: fmt.Sprint(r.URL(), r.dialect.pages[pull], ref.Number), Title: title, Body: body,
		Author: forge.User{Login: as}, Open: true, CreatedAt: r.now(), UpdatedAt: r.now(),
	}}
	r.topics = append(r.topics, t)
	return t
}

// propose returns nil if the branch is missing, or has a pull request already.
func (r *Repository) propose(as string, p forge.Proposal) *topic {
	head := r.head(p.Branch)
	if head == "" || slices.ContainsFunc(r.topics, func(t *topic) bool { return t.Open && !t.fork && t.branch == p.Branch }) {
		return nil
	}
	t := r.open(as, p.Title, p.Body, true)
	t.branch, t.base, t.head, t.draft = p.Branch, p.Base, head, p.Draft
	return t
}

func (r *Repository) record(t *topic, h happening) happening {
	for i := range h.lines {
		if h.lines[i].id = r.nextID(); h.lines[i].thread == 0 {
			h.lines[i].thread = h.lines[i].id
		}
	}
	h.id, h.at = r.nextID(), r.now()
	t.history, t.UpdatedAt = append(t.history, h), h.at
	return h
}

func (r *Repository) edit(t *topic, as, title, body string) {
	if title != t.Title {
		r.record(t, happening{kind: renamed, author: as, text: t.Title})
	}
	r.record(t, happening{kind: edited, author: as, text: t.Body})
	t.Title, t.Body = title, body
}

// editComment reports whether the topic has that comment.
func (r *Repository) editComment(t *topic, id int64, body string) bool {
	i := slices.IndexFunc(t.history, func(h happening) bool { return h.id == id && h.kind == forge.Commented })
	if i >= 0 {
		t.history[i].text, t.UpdatedAt = body, r.now()
	}
	return i >= 0
}

// reply reports whether the topic has that thread.
func (r *Repository) reply(t *topic, thread int64, body string) bool {
	for _, h := range t.history {
		for _, l := range h.lines {
			if l.id == thread && l.thread == thread {
				l.Body = body
				r.record(t, happening{kind: forge.Reviewed, author: forgetest.Agent, lines: []line{l}})
				return true
			}
		}
	}
	return false
}

func (r *Repository) head(branch string) string {
	return r.git.Git(fullName, "for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
}

func (r *Repository) conflicts(t *topic) bool {
	if t.Open && t.triedAfter != len(r.pushes) {
		t.triedAfter = len(r.pushes)
		t.conflicted = exec.Command("git", "-C", r.git.Path(fullName), "merge-tree", "--write-tree", t.base, t.head).Run() != nil
	}
	return t.Open && t.conflicted
}

// notePushes finds the branches that have moved.
func (r *Repository) notePushes(by string) {
	for ref := range strings.Lines(r.git.Git(fullName, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")) {
		branch, commit, _ := strings.Cut(strings.TrimSpace(ref), " ")
		if slices.ContainsFunc(r.pushes, func(p push) bool { return p.branch == branch && p.commit == commit }) {
			continue
		}
		r.pushes = slices.Insert(r.pushes, 0, push{by, branch, commit})
		for _, t := range r.topics {
			if t.Open && !t.fork && t.branch == branch {
				t.head, t.UpdatedAt = commit, r.now()
			}
		}
	}
}
