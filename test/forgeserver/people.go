package forgeserver

import (
	"fmt"
	"net/http"
	"slices"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/test/forgetest"
)

var _ forgetest.Repository = (*Repository)(nil)

// URL is the repository's page.
func (r *Repository) URL() string { return r.origin + "/" + fullName }

// Token is forgetest.Agent's.
func (*Repository) Token() string { return token }

// OpenIssue opens an issue.
func (r *Repository) OpenIssue(as, title, body string) forge.Ref {
	defer r.lock()()
	return r.open(as, title, body, false).Ref
}

// change applies an edit to a topic, and adds to its history.
func (r *Repository) change(ref forge.Ref, h happening, edit func(*topic)) {
	defer r.lock()()
	edit(r.find(ref))
	r.record(r.find(ref), h)
}

// Edit replaces an issue's text.
func (r *Repository) Edit(as string, ref forge.Ref, title, body string) {
	defer r.lock()()
	r.edit(r.find(ref), as, title, body)
}

// KeepsRevisions reports whether the forge tells what an issue said before an edit.
func (r *Repository) KeepsRevisions() bool { return r.dialect.keepsRevisions }

// Label adds a label.
func (r *Repository) Label(ref forge.Ref, name string) {
	r.change(ref, happening{kind: forge.LabelAdded, author: forgetest.Writer, text: name}, func(t *topic) { t.Labels = append(t.Labels, name) })
}

// Unlabel removes a label.
func (r *Repository) Unlabel(ref forge.Ref, name string) {
	r.change(ref, happening{kind: unlabelled, author: forgetest.Writer, text: name}, func(t *topic) {
		t.Labels = slices.DeleteFunc(t.Labels, func(label string) bool { return label == name })
	})
}

// Comment posts a comment.
func (r *Repository) Comment(as string, ref forge.Ref, body string) {
	r.change(ref, happening{kind: forge.Commented, author: as, text: body}, func(*topic) {})
}

// Close closes an issue or a pull request.
func (r *Repository) Close(ref forge.Ref) {
	r.change(ref, happening{kind: forge.Closed, author: forgetest.Writer}, func(t *topic) { t.Open = false })
}

// Review submits a review.
func (r *Repository) Review(as string, pull int64, verdict forge.Verdict, body string, lines ...forge.LineComment) {
	review := happening{kind: forge.Reviewed, author: as, text: body, verdict: verdict}
	for _, l := range lines {
		review.lines = append(review.lines, line{LineComment: l})
	}
	r.change(forge.Ref{Number: pull, Pull: true}, review, func(*topic) {})
}

// Merge merges a pull request.
func (r *Repository) Merge(pull int64) {
	r.change(forge.Ref{Number: pull, Pull: true}, happening{kind: forge.Closed, author: forgetest.Writer}, func(t *topic) {
		r.git.Edit(fullName, fmt.Sprintf("git checkout -q %s; git merge -q --no-ff -m Merge %s; git push -q", t.base, t.head))
		t.Open, t.merged = false, true
		r.notePushes(forgetest.Writer)
	})
}

// Commit writes a file on a branch, and returns the commit.
func (r *Repository) Commit(as, branch, path, content string) string {
	defer r.lock()()
	r.git.Edit(fullName, fmt.Sprintf(`git checkout -q %[1]s -- 2>/dev/null || git checkout -qb %[1]s
mkdir -p "$(dirname %[2]q)"; printf %%s %[3]s >%[2]q; git add -A; git commit -qm Edit; git push -q origin HEAD`, branch, path, process.ShellQuote(content)))
	r.notePushes(as)
	return r.head(branch)
}

// Branch makes a branch of one empty commit, and returns that. It is many times faster than Commit.
func (r *Repository) Branch(name string) string {
	defer r.lock()()
	commit := r.git.Git(fullName, "commit-tree", "-p", "main", "-m", name, "main^{tree}")
	r.git.Git(fullName, "branch", name, commit)
	return commit
}

// OpenPullRequest opens a pull request from a branch that exists.
func (r *Repository) OpenPullRequest(as, branch string) forge.Ref {
	defer r.lock()()
	return r.propose(as, forge.Proposal{Branch: branch, Base: "main", Title: "From " + branch}).Ref
}

// OpenFromFork opens a stranger's pull request.
func (r *Repository) OpenFromFork(branch string) forge.Ref {
	defer r.lock()()
	t := r.open(forgetest.Stranger, "From a fork", "", true)
	t.branch, t.base, t.head, t.fork = branch, "main", r.head("main"), true
	return t.Ref
}

// SetCheck reports a state as an outside CI does.
func (r *Repository) SetCheck(commit string, c forge.Check) {
	r.setCheck(check{Check: c, commit: commit})
}

// SetJob reports a job of the forge's own CI, with its log.
func (r *Repository) SetJob(commit, name string, state forge.CheckState, log string) {
	r.setCheck(check{Check: forge.Check{Name: name, State: state}, commit: commit, log: log, job: true})
}

func (r *Repository) setCheck(c check) {
	defer r.lock()()
	c.id = r.nextID()
	r.checks = append(slices.DeleteFunc(r.checks, func(old check) bool { return old.commit == c.commit && old.Name == c.Name }), c)
}

// SignWebhook returns the header with which the forge would send a body.
func (r *Repository) SignWebhook(body []byte, secret string) http.Header {
	return r.dialect.sign(body, secret)
}

// LimitRate has the API refuse every request, and ask for a pause of a second, until it is called with false.
func (r *Repository) LimitRate(limited bool) {
	defer r.lock()()
	r.limited = limited
}
