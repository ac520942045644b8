package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
)

// files are the repository's. Mending the greeting alone fails the test.
var files = map[string]string{
	"greet.sh":  "echo \"Helo, $1!\"\n",
	"README.md": "`sh greet.sh Ada` prints: Helo, Ada!\n",
	"test.sh":   "grep -qF \"$(sh greet.sh Ada)\" README.md || { echo 'README.md does not show what greet.sh prints'; exit 1; }\n",
}

// demo is the people's side of the job. All that the agent does reaches it through the forge.
type demo struct {
	repo  *giteaserver.Repository
	forge forge.Client
	issue forge.Ref
	// pull is the agent's pull request, with the head that CI last ran on.
	pull forge.PullRequest
	// printed holds the latest text of each event, by id.
	printed map[string]string
}

func say(who, text string) { fmt.Printf("%-11s %s\n", who, strings.Join(strings.Fields(text), " ")) }

func (d *demo) play(ctx context.Context) error {
	const title = "greet.sh says Helo"
	fmt.Println()
	d.issue = d.repo.OpenIssue(forgetest.Writer, title, "It should say Hello.")
	say(forgetest.Writer, fmt.Sprintf("opens %s: %s", d.issue, title))
	d.repo.Label(d.issue, "agent")

	ready := func() string { return fmt.Sprintf("Commit %.12s is ready", d.pull.Head) }
	if err := d.await(ctx, func() bool { return d.said(ready()) }); err != nil {
		return err
	}
	reviewed := d.pull.Head
	d.repo.Review(forgetest.Writer, d.pull.Number, forge.ChangesRequested, "Nearly.", forge.LineComment{Path: "greet.sh", Line: 1, Body: "Greet somebody when no name is given."})
	if err := d.await(ctx, func() bool { return d.said("Reply with a comment") }); err != nil {
		return err
	}
	d.repo.Comment(forgetest.Writer, forge.Ref{Number: d.pull.Number, Pull: true}, "Greet the world.")
	if err := d.await(ctx, func() bool { return d.pull.Head != reviewed && d.said(ready()) }); err != nil {
		return err
	}
	say(forgetest.Writer, fmt.Sprint("merges pull request ", d.pull.Number))
	d.repo.Merge(d.pull.Number)
	if err := d.await(ctx, func() bool { return d.said("**Success**") }); err != nil {
		return err
	}
	table, err := kubectl(ctx, "", "get", "agentrun", runName, "-o",
		"custom-columns=NAME:.metadata.name,PHASE:.status.phase,TURNS:.status.turn.number,PULL REQUEST:.status.pullRequests[0].state,RESULT:.status.result")
	fmt.Print("\n", table)
	return err
}

func (d *demo) said(part string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(d.printed)), func(text string) bool { return strings.Contains(text, part) })
}

// await runs CI, and prints what is new on the forge, until a condition holds.
func (d *demo) await(ctx context.Context, holds func() bool) error {
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if err := errors.Join(d.printNews(ctx), d.runCI(ctx)); err != nil {
			return false, err
		}
		if d.said("**Error**") {
			return false, errors.New("the run has failed. See: hack/cluster.sh exec bin/kubectl-agentrun logs " + runName)
		}
		return holds(), nil
	})
	return cmp.Or(context.Cause(ctx), err)
}

func (d *demo) printNews(ctx context.Context) error {
	for _, ref := range []forge.Ref{{Number: d.pull.Number, Pull: true}, d.issue} {
		if ref.Number == 0 {
			continue
		}
		events, err := d.forge.Events(ctx, ref)
		if err != nil {
			return err
		}
		for _, event := range events {
			who, text := describe(ref, event)
			if d.printed[event.ID] != text {
				say(who, text)
			}
			d.printed[event.ID] = text
		}
	}
	return nil
}

var link = regexp.MustCompile(`http://\S+`)

func describe(ref forge.Ref, event forge.Event) (who, text string) {
	text = markup.Visible(event.Body)
	for _, line := range event.Lines {
		text += fmt.Sprintf(" %s:%d: %s", line.Path, line.Line, markup.Visible(line.Body))
	}
	switch event.Kind {
	case forge.LabelAdded:
		text = fmt.Sprintf("labels it %q", event.Label)
	case forge.Closed:
		text = "closes " + ref.String()
	case forge.Reviewed:
		text = "writes in a review: " + text
	case forge.Commented:
		// This is the one comment that is edited as the run's state changes.
		if slices.Index(markup.Signature(event.Body), "status") == 0 {
			return "  status", link.ReplaceAllString(text, "")
		}
		text = "comments: " + text
	}
	return event.Author.Login, text
}

// runCI runs the repository's test on each new head of the agent's pull request.
func (d *demo) runCI(ctx context.Context) error {
	pull, err := d.forge.FindPullRequest(ctx, workerenv.OwnBranch(runName))
	if errors.Is(err, forge.ErrNotFound) || err == nil && pull.Head == d.pull.Head {
		return nil
	}
	if err != nil {
		return err
	}
	d.pull = pull
	say(forgetest.Agent, fmt.Sprintf("pushes commit %.12s to pull request %d", pull.Head, pull.Number))
	d.repo.SetCheck(pull.Head, forge.Check{Name: "test", State: forge.CheckPending})
	dir, err := os.MkdirTemp("", "ci-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, args := range [][]string{{"clone", "-q", d.repo.URL(), dir}, {"-C", dir, "checkout", "-q", pull.Head}} {
		if _, err := output(exec.CommandContext(ctx, "git", args...)); err != nil {
			return err
		}
	}
	test := exec.CommandContext(ctx, "sh", "test.sh")
	test.Dir = dir
	said, failed := test.CombinedOutput()
	check := forge.Check{Name: "test", State: forge.CheckPassed, Description: strings.TrimSpace(string(said))}
	if failed != nil {
		check.State = forge.CheckFailed
	}
	say("CI", fmt.Sprintf("runs test.sh: %s. %s", check.State, check.Description))
	d.repo.SetCheck(pull.Head, check)
	return nil
}
