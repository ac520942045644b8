package conversation

import (
	"fmt"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/internal/protocol/outside"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// With a trigger's own prompt of 32 KiB, these keep a prompt or a message under 128 KiB.
const (
	maxBodyBytes       = 24 << 10
	maxDiscussionBytes = 32 << 10
	maxChecksBytes     = 24 << 10
	maxWordsBytes      = 96 << 10
)

const issueAdvice = `The repository is in your workspace. Commit your change, and call open_pull_request. Then call wait_for_events: ` +
	`you are woken for the checks' results, for reviews and comments, and for the merge. Push each fix by calling open_pull_request again. ` +
	`People read what you write with comment, and what you ask with ask_user. If no change is called for, answer with comment, and finish.`

const pullAdvice = `Its branch, %s, is checked out in your workspace. Push your commits to it by calling open_pull_request. Then call wait_for_events: ` +
	`you are woken for the checks' results, for reviews and comments, and for the merge. ` +
	`People read what you write with comment, and what you ask with ask_user. If no change is called for, answer with comment, and finish.`

func (d *decision) prompt(asked forge.Event) string {
	home, how, advice := d.home(), "mentioning you", issueAdvice
	if asked.Kind == forge.LabelAdded {
		how = "labelling it"
	}
	if d.Pull != nil {
		advice = fmt.Sprintf(pullAdvice, d.Pull.Branch)
	}
	parts := []string{fmt.Sprintf("%s has asked you to work on %s (%s), by %s. %s", asked.Author.Login, home.Ref, home.URL, how, advice), d.subjectText()}

	var discussion []string
	room := maxDiscussionBytes
	for _, event := range slices.Backward(home.Events) {
		if !d.spoken(event) {
			continue
		}
		text := plaintext.Shorten(words(event, home.Ref), maxDiscussionBytes/2)
		if room -= len(text) + len("\n\n"); room < 0 {
			discussion = append(discussion, "Earlier comments are left out.")
			break
		}
		discussion = append(discussion, text)
	}
	slices.Reverse(discussion)
	parts = append(parts, discussion...)
	if d.Pull != nil && sumUp(d.Pull.Checks) == checksFailed {
		parts = append(parts, checksText(d.Pull))
	}
	return strings.Join(parts, "\n\n")
}

func (d *decision) subjectText() string {
	home := d.home()
	text := plaintext.Shorten(strings.TrimSpace("Title: "+markup.Visible(home.Title)+"\n\n"+markup.Visible(home.Body)), maxBodyBytes)
	if d.trusts(home.Author) {
		return home.Author.Login + " opened it:\n\n" + text
	}
	return home.Author.Login + ", who may not write to the repository, opened it. " + outside.Quote(text)
}

// relabelled repeats a writer's text, which may have been improved. A stranger's stays as it stood.
func (d *decision) relabelled(label forge.Event) string {
	text := fmt.Sprintf("%s has set the label %q on %s. Go on with it.", label.Author.Login, label.Label, d.home().Ref)
	if d.trusts(d.home().Author) {
		text += "\n\n" + d.subjectText()
	}
	return text
}

// words is what the agent reads of a comment or a review.
func words(event forge.Event, ref forge.Ref) string {
	did := "commented on"
	switch {
	case event.Verdict == forge.Approved:
		did = "approved"
	case event.Verdict == forge.ChangesRequested:
		did = "requested changes to"
	case event.Kind == forge.Reviewed:
		did = "reviewed"
	}
	text := strings.TrimSpace(fmt.Sprintf("%s %s %s:\n\n%s", event.Author.Login, did, ref, markup.Visible(event.Body)))
	for _, line := range event.Lines {
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d", markup.Visible(line.Path), line.Line), ":0")
		text += fmt.Sprintf("\n\n%s (to reply, give comment the reply_to %q):\n%s", place, line.ID, markup.Visible(line.Body))
	}
	return plaintext.Shorten(text, maxWordsBytes)
}

func short(commit string) string { return commit[:min(len(commit), 12)] }

func checksText(pull *Pull) string {
	where := fmt.Sprintf("commit %s of pull request %d", short(pull.Head), pull.Number)
	failed := pull.Failed()
	switch {
	case len(pull.Checks) == 0:
		return "There are no checks for " + where + "."
	case len(failed) == 0:
		return fmt.Sprintf("All checks have passed for %s.", where)
	}
	// The names come first, so that a cut takes only from the logs.
	var names, logs []string
	for _, check := range failed {
		names = append(names, strings.TrimSpace(fmt.Sprintf("- %s: %s %s", check.Name, check.Description, check.URL)))
		if log := pull.Logs[check.Name]; log != "" {
			logs = append(logs, fmt.Sprintf("The end of the log of %s:\n%s", check.Name, log))
		}
	}
	details := plaintext.Shorten(plaintext.Printable(strings.Join(names, "\n")), maxChecksBytes/3) + "\n\n" +
		plaintext.Shorten(plaintext.Printable(strings.ReplaceAll(strings.Join(logs, "\n\n"), "\r\n", "\n")), 2*maxChecksBytes/3)
	return fmt.Sprintf("%d of %d checks have failed for %s. %s", len(failed), len(pull.Checks), where, outside.Quote(strings.TrimSpace(details)))
}

func giveUpText(pull *Pull) string {
	var names []string
	for _, check := range pull.Failed() {
		names = append(names, check.Name)
	}
	return fmt.Sprintf("The checks still fail after %d fixes in a row: %s. How should I go on?", maxFixes, plaintext.Shorten(strings.Join(names, ", "), 1<<10))
}

func conflictText(pull *Pull) string {
	return fmt.Sprintf("Pull request %d has a conflict with %s. Fetch and merge that branch, resolve the conflict, and call open_pull_request again.", pull.Number, pull.Base)
}

func endingText(pull *Pull) string {
	if pull.State == forge.PullMerged {
		return fmt.Sprintf("Pull request %d was merged. Finish your task.", pull.Number)
	}
	return fmt.Sprintf("Pull request %d was closed without being merged. Stop, and finish your task.", pull.Number)
}

func pushText(pull *Pull) string {
	return fmt.Sprintf("%s has pushed to %s, which is now at %s. Fetch and merge it before you change anything.", pull.PushedBy, pull.Branch, short(pull.Head))
}
