package forgetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/expect"
)

// Run checks a client against the contract of forge.Client, each rule on a new repository.
func Run(t *testing.T, newRepository func(*testing.T) Repository, newClient func(forge.Options) forge.Client) {
	for name, rule := range map[string]func(*trial){
		"the credential is known, and a bad one is refused":     access,
		"only those who may push may write":                     writers,
		"lists are whole, and hold only what was asked for":     lists,
		"events say who did what, in order":                     events,
		"an issue's earlier text is told, or said to be lost":   edits,
		"a pull request is opened, found, updated and merged":   pullRequests,
		"a review comes with its lines, which take replies":     reviews,
		"each check has its latest result":                      checks,
		"another's push and a conflict with the base both show": pushes,
		"a fork's branch is not the repository's own":           forks,
		"a webhook counts only with the secret":                 webhooks,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := newRepository(t)
			rule(&trial{T: t, repo: repository, client: newClient(Options(t, repository.URL(), repository.Token())), newClient: newClient})
		})
	}
}

type trial struct {
	*testing.T
	repo      Repository
	client    forge.Client
	newClient func(forge.Options) forge.Client
}

// must returns a function that fails the test on err, and else returns value.
func must[T any](value T, err error) func(*trial) T {
	return func(t *trial) T {
		t.Helper()
		expect.NoError(t, err)
		return value
	}
}

func (t *trial) eventually(what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatal("it never happened that " + what)
	}
}

func (t *trial) fails(what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s gave %v, want %v", what, err, want)
	}
}

func (t *trial) events(ref forge.Ref) []forge.Event {
	return must(t.client.Events(t.Context(), ref))(t)
}

func (t *trial) pull(number int64) forge.PullRequest {
	return must(t.client.PullRequest(t.Context(), number))(t)
}

// propose opens a pull request as Agent, with a file of two lines.
func (t *trial) propose() forge.PullRequest {
	t.repo.Commit(Agent, "agentrun/a", "a.txt", "one\ntwo\n")
	return must(t.client.CreatePullRequest(t.Context(), forge.Proposal{Branch: "agentrun/a", Base: "main", Title: "Add a", Body: "Why."}))(t)
}

// nextSecond lets the forge's times, which may have whole seconds, move on.
func nextSecond() { time.Sleep(1100 * time.Millisecond) }

func access(t *trial) {
	got := must(t.client.Access(t.Context()))(t)
	got.CanChangeWorkflows = false
	expect.Equal(t, "the access", got, forge.Access{Login: Agent, DefaultBranch: "main", CanPush: true})

	const wrong = "0123456789abcdef0123456789abcdef01234567"
	_, err := t.newClient(Options(t, t.repo.URL(), wrong)).Access(t.Context())
	t.fails("a wrong token", err, forge.ErrUnauthorized)
	expect.NoText(t, "the error", fmt.Sprint(err), wrong)
	_, err = t.newClient(Options(t, t.repo.URL()+"-missing", t.repo.Token())).Access(t.Context())
	t.fails("a wrong repository", err, forge.ErrNotFound)
	_, err = t.client.Issue(t.Context(), forge.Ref{Number: 999})
	t.fails("a wrong issue", err, forge.ErrNotFound)
}

func writers(t *trial) {
	for login, want := range map[string]bool{Writer: true, Stranger: false} {
		author := must(t.client.Issue(t.Context(), t.repo.OpenIssue(login, "Title", "Body")))(t).Author
		expect.Equal(t, "the author", author.Login, login)
		expect.Equal(t, login+" may write", must(t.client.MayWrite(t.Context(), author))(t), want)
	}
}

func lists(t *trial) {
	titles := func(issues []forge.Issue, err error) []string {
		expect.NoError(t, err)
		var all []string
		for _, issue := range issues {
			all = append(all, issue.Title)
		}
		return slices.Sorted(slices.Values(all))
	}
	old := t.repo.OpenIssue(Writer, "old", "")
	expect.Equal(t, "issues with a label that does not exist", titles(t.client.Labelled(t.Context(), "agent é")), nil)
	nextSecond()
	closed := t.repo.OpenIssue(Writer, "closed", "")
	since := must(t.client.Issue(t.Context(), closed))(t).CreatedAt
	t.repo.Label(closed, "agent é")
	t.repo.Close(closed)
	var labelled []string
	for i := range 2*PageSize + 1 {
		labelled = append(labelled, fmt.Sprint(i))
		t.repo.Label(t.repo.OpenIssue(Writer, fmt.Sprint(i), ""), "agent é")
	}
	expect.Equal(t, "labelled issues", titles(t.client.Labelled(t.Context(), "agent é")), labelled)
	expect.Equal(t, "updated issues", titles(t.client.UpdatedSince(t.Context(), since)), slices.Concat(labelled, []string{"closed"}))
	t.repo.Comment(Stranger, old, "Still there?")
	expect.Equal(t, "updated issues", titles(t.client.UpdatedSince(t.Context(), since)), slices.Concat(labelled, []string{"closed", "old"}))
}

func events(t *trial) {
	ref := t.repo.OpenIssue(Stranger, "Crash", "It crashes.")
	t.repo.Label(ref, "agent")
	t.repo.Unlabel(ref, "agent")
	want := []string{"LabelAdded maintainer agent"}
	nextSecond()
	for i := range PageSize + 1 {
		t.repo.Comment(Writer, ref, fmt.Sprint("é", i))
		want = append(want, fmt.Sprint("Commented maintainer é", i))
	}
	t.repo.Comment(Bot, ref, "Beep.")
	expect.NoError(t, t.client.Comment(t.Context(), ref, "Working."))
	all := t.events(ref)
	expect.NoError(t, t.client.EditComment(t.Context(), ref, all[len(all)-1].ID, "Done."))
	nextSecond()
	t.repo.Close(ref)

	var got []string
	ids := map[string]bool{}
	for _, event := range t.events(ref) {
		got = append(got, strings.TrimSpace(fmt.Sprint(event.Kind, " ", event.Author.Login, " ", event.Label, event.Body)))
		ids[event.ID] = true
		if event.At.IsZero() || event.Author.Login != Agent && event.Author.Bot != (event.Author.Login == Bot) {
			t.Errorf("the time or the author is wrong in %+v", event)
		}
	}
	expect.Equal(t, "the events", got, append(want, "Commented review-bot Beep.", "Commented app-bot Done.", "Closed maintainer"))
	expect.Equal(t, "different ids", len(ids), len(got))
	issue := must(t.client.Issue(t.Context(), ref))(t)
	expect.Equal(t, "the issue", fmt.Sprintln(issue.Ref, issue.Title, issue.Body, issue.Open, len(issue.Labels)), fmt.Sprintln(ref, "Crash", "It crashes.", false, 0))
	expect.Text(t, "its address", issue.URL, t.repo.URL())
}

func edits(t *trial) {
	const read = "If a < b && c, then \"é\"\n\n<span class='gd'>it crashes</span> &amp; stops."
	ref := t.repo.OpenIssue(Stranger, "Draft", "If it is late, then all stops.")
	nextSecond()
	t.repo.Edit(Stranger, ref, "Crash", read)
	nextSecond()
	t.repo.Label(ref, "agent")
	labelled := t.events(ref)[0].At
	asLabelled := func() (forge.Issue, error) {
		return t.client.AsOf(t.Context(), must(t.client.Issue(t.Context(), ref))(t), labelled)
	}
	nextSecond()
	t.repo.Comment(Writer, ref, "Go on.")
	issue := must(asLabelled())(t)
	expect.Equal(t, "the text, after a comment", []string{issue.Title, issue.Body}, []string{"Crash", read})

	t.repo.Edit(Stranger, ref, "Other", "Something else")
	t.repo.Edit(Stranger, ref, "Third", "And more")
	t.repo.Comment(Writer, ref, "Well?")
	issue, err := asLabelled()
	if !t.repo.KeepsRevisions() {
		t.fails("the text, after edits", err, forge.ErrTextLost)
		return
	}
	expect.NoError(t, err)
	expect.Equal(t, "the text, after edits", []string{issue.Title, issue.Body}, []string{"Crash", read})
}

func pullRequests(t *trial) {
	_, err := t.client.FindPullRequest(t.Context(), "agentrun/a")
	t.fails("a branch without a pull request", err, forge.ErrNotFound)
	opened := t.propose()
	head := must(t.client.Branch(t.Context(), "agentrun/a"))(t).Head
	found := must(t.client.FindPullRequest(t.Context(), "agentrun/a"))(t)
	found.Conflicts = false
	expect.Equal(t, "the pull request", found, forge.PullRequest{Number: opened.Number, URL: opened.URL, State: forge.PullOpen, Branch: "agentrun/a", Base: "main", Head: head})
	expect.Text(t, "its address", opened.URL, t.repo.URL())

	for _, draft := range []bool{true, false} {
		must(t.client.UpdatePullRequest(t.Context(), opened.Number, forge.Proposal{Title: "Add A", Body: "Because.", Draft: draft}))(t)
		expect.Equal(t, "a draft", t.pull(opened.Number).Draft, draft)
	}
	issue := must(t.client.Issue(t.Context(), forge.Ref{Number: opened.Number, Pull: true}))(t)
	expect.Equal(t, "its text", fmt.Sprintln(issue.Pull, issue.Title, issue.Body), fmt.Sprintln(true, "Add A", "Because."))

	nextSecond()
	t.repo.Merge(opened.Number)
	merged := t.pull(opened.Number)
	expect.Equal(t, "its state", fmt.Sprintln(merged.State, merged.Conflicts), fmt.Sprintln(forge.PullMerged, false))
	updated := must(t.client.UpdatedSince(t.Context(), issue.UpdatedAt.Add(time.Second)))(t)
	expect.Equal(t, "the merge is an update", len(updated) == 1 && updated[0].Ref == issue.Ref, true)
	_, err = t.client.FindPullRequest(t.Context(), "agentrun/a")
	t.fails("a merged branch", err, forge.ErrNotFound)
}

func reviews(t *trial) {
	ref := forge.Ref{Number: t.propose().Number, Pull: true}
	before := must(t.client.Issue(t.Context(), ref))(t).UpdatedAt
	nextSecond()
	t.repo.Review(Writer, ref.Number, forge.ChangesRequested, "Nearly.",
		forge.LineComment{Path: "a.txt", Line: 1, Body: "Capital."}, forge.LineComment{Path: "a.txt", Line: 2, Body: "Full stop."})
	expect.Equal(t, "the review is an update", must(t.client.Issue(t.Context(), ref))(t).UpdatedAt.After(before), true)
	first := t.events(ref)
	if len(first) != 1 || len(first[0].Lines) != 2 {
		t.Fatalf("got %+v, want one review with two lines", first)
	}
	nextSecond()
	expect.NoError(t, t.client.Reply(t.Context(), ref.Number, first[0].Lines[1].ID, "Added."))
	t.fails("a reply to nothing", t.client.Reply(t.Context(), ref.Number, "999999", "Hello?"), forge.ErrNotFound)
	nextSecond()
	t.repo.Review(Writer, ref.Number, forge.Approved, "")
	want := []string{
		"Reviewed maintainer ChangesRequested Nearly. a.txt:1 Capital. a.txt:2 Full stop.",
		"Reviewed app-bot a.txt:2 Added.",
		"Reviewed maintainer Approved",
	}
	for i := range PageSize {
		nextSecond()
		t.repo.Review(Writer, ref.Number, "", "", forge.LineComment{Path: "a.txt", Line: 1, Body: fmt.Sprint(i)})
		want = append(want, fmt.Sprint("Reviewed maintainer a.txt:1 ", i))
	}

	var got []string
	all := t.events(ref)
	for _, event := range all {
		text := fmt.Sprintln(event.Kind, event.Author.Login, event.Verdict, event.Body)
		for _, line := range event.Lines {
			text += fmt.Sprintf(" %s:%d %s", line.Path, line.Line, line.Body)
		}
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	expect.Equal(t, "the reviews", got, want)
	expect.Equal(t, "the first review, read again", all[0], first[0])
}

func checks(t *trial) {
	commit := t.repo.Commit(Agent, "agentrun/a", "a.txt", "one\n")
	expect.Equal(t, "checks at first", len(must(t.client.Checks(t.Context(), commit))(t)), 0)
	var want []forge.Check
	for i, state := range []forge.CheckState{forge.CheckPassed, forge.CheckFailed, forge.CheckPending, forge.CheckPassed} {
		check := forge.Check{Name: fmt.Sprint("ci/", i), State: forge.CheckPending, Description: "Begun", URL: fmt.Sprint("https://ci.example.com/", i)}
		t.repo.SetCheck(commit, check)
		if state != forge.CheckPending {
			check.State, check.Description = state, "Ended"
			t.repo.SetCheck(commit, check)
		}
		want = append(want, check)
	}
	got := must(t.client.Checks(t.Context(), commit))(t)
	slices.SortFunc(got, func(a, b forge.Check) int { return strings.Compare(a.Name, b.Name) })
	for i, check := range got {
		expect.Equal(t, "the log of an outside check", must(t.client.LogTail(t.Context(), check))(t), "")
		got[i].LogID = ""
	}
	expect.Equal(t, "the checks", got, want)
}

func pushes(t *trial) {
	number := t.propose().Number
	t.eventually("it can be merged", func() bool { return !t.pull(number).Conflicts })
	for _, login := range []string{Writer, Agent} {
		head := t.repo.Commit(login, "agentrun/a", login+".txt", "more\n")
		t.eventually(login+" has pushed", func() bool {
			pull := t.pull(number)
			return pull.Head == head && must(t.client.PushedBy(t.Context(), pull))(t) == login
		})
	}
	t.eventually("it can be merged", func() bool { return !t.pull(number).Conflicts })
	base := t.repo.Commit(Writer, "main", "a.txt", "uno\n")
	expect.Equal(t, "the base's head", must(t.client.Branch(t.Context(), "main"))(t), forge.Branch{Head: base})
	t.eventually("it conflicts", func() bool { return t.pull(number).Conflicts })
	t.repo.Close(forge.Ref{Number: number, Pull: true})
	expect.Equal(t, "its state", t.pull(number).State, forge.PullClosed)
}

func forks(t *trial) {
	expect.Equal(t, "from a fork", t.pull(t.repo.OpenFromFork("agentrun/a").Number).FromFork, true)
	_, err := t.client.FindPullRequest(t.Context(), "agentrun/a")
	t.fails("a fork's branch", err, forge.ErrNotFound)
}

func webhooks(t *trial) {
	body := []byte(`{"action":"created"}`)
	expect.Equal(t, "with the secret", t.client.VerifyWebhook(t.repo.SignWebhook(body, "right"), body, "right"), true)
	expect.Equal(t, "with another", t.client.VerifyWebhook(t.repo.SignWebhook(body, "wrong"), body, "right"), false)
	expect.Equal(t, "with none", t.client.VerifyWebhook(nil, body, "right"), false)
}
