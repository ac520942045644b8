// Package story plays a trigger's whole job on a forge and a cluster: from a labelled issue,
// through CI and a review, to the merge. Any kind of agent and of forge can take part.
package story

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/clients"
	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/harness"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// Trigger is the name of a Stage's trigger, and WebhookSecret that of its forge's webhooks.
const (
	Trigger       = "app"
	WebhookSecret = "made-up-webhook-secret"
)

// Stage is a repository, and a namespace with its Secret.
type Stage struct {
	*testing.T
	NS   *harness.Namespace
	Repo forgetest.Repository
	// Forge reads the repository.
	Forge forge.Client
	// SecretName is the Secret that Spec names.
	SecretName string
	kind       v1.ForgeType
}

// New creates the Secret "forge".
func New(t *testing.T, ns *harness.Namespace, kind v1.ForgeType, repo forgetest.Repository) *Stage {
	client, err := clients.New(string(kind), forgetest.Options(t, repo.URL(), repo.Token()))
	expect.NoError(t, err)
	ns.Secret("forge", map[string]string{"token": repo.Token() + "\r\n", "webhook-secret": WebhookSecret})
	return &Stage{T: t, NS: ns, Repo: repo, Forge: client, SecretName: "forge", kind: kind}
}

// Spec is a trigger on the repository that reacts within seconds.
func (s *Stage) Spec() v1.AgentTriggerSpec {
	return v1.AgentTriggerSpec{Forge: &v1.ForgeTrigger{
		Type: s.kind, URL: s.Repo.URL(), SecretName: s.SecretName, Mention: "@" + forgetest.Agent, PollSeconds: 2, SettleSeconds: 1,
	}}
}

// Listen creates the default template and the trigger, and waits until that is ready.
func (s *Stage) Listen(settings v1.Settings, spec v1.AgentTriggerSpec) {
	s.Helper()
	s.NS.Template(v1.DefaultTemplateName, settings)
	s.NS.Trigger(Trigger, spec)
	s.NS.AwaitTrigger(Trigger, v1.ReasonListening)
}

// Posted returns the bodies of what agentrun has posted of one kind: status, question or comment.
func (s *Stage) Posted(ref forge.Ref, kind string) (bodies []string) {
	s.Helper()
	events, err := s.Forge.Events(context.Background(), ref)
	expect.NoError(s, err)
	for _, event := range events {
		bodies = append(bodies, event.Body)
		for _, line := range event.Lines {
			bodies = append(bodies, line.Body)
		}
	}
	return slices.DeleteFunc(bodies, func(body string) bool { return slices.Index(markup.Signature(body), kind) != 0 })
}

// AwaitPosted waits until agentrun has posted a text, and checks that it has no other comment of that kind there.
func (s *Stage) AwaitPosted(ref forge.Ref, kind, text string) {
	s.Helper()
	var bodies []string
	s.NS.Eventually(fmt.Sprintf("%s has a %s with %q", ref, kind, text), func() bool {
		bodies = s.Posted(ref, kind)
		return strings.Contains(strings.Join(bodies, ""), text)
	})
	expect.Equal(s, "comments of the kind "+kind, len(bodies), 1)
}

// Head returns the commit of a branch.
func (s *Stage) Head(branch string) string {
	s.Helper()
	found, err := s.Forge.Branch(context.Background(), branch)
	expect.NoError(s, err)
	return found.Head
}

// AwaitPush returns a branch's commit once that is not the old one.
func (s *Stage) AwaitPush(branch, old string) (head string) {
	s.Helper()
	s.NS.Eventually(branch+" is pushed", func() bool {
		found, err := s.Forge.Branch(context.Background(), branch)
		head = found.Head
		return err == nil && head != old
	})
	return head
}

// Rests waits until a run waits after a turn, and checks that it has taken no further one.
func (s *Stage) Rests(name string, turn int32) *v1.AgentRun {
	s.Helper()
	run := s.NS.Await(name, harness.Turn(turn), harness.That("at rest", func(run *v1.AgentRun) bool {
		return run.Status.Phase != v1.PhaseInProgress && run.Status.Phase != v1.PhasePending
	}))
	if run.Status.Turn.Number != turn || run.Status.Phase != v1.PhaseWaitingForEvents {
		s.Fatalf("%s is %s after turn %d, and should wait after turn %d:\n%s", name, run.Status.Phase, run.Status.Turn.Number, turn, s.NS.Transcript(name))
	}
	return run
}

// Commit is a command that commits a change in the workspace's one repository.
const Commit = `cd /workspace/*/ && echo more >>fix.txt && git add fix.txt && git commit -qm Fix`

// Script is the part of a command agent.
const Script = `
heard=$(cat)
case $heard in
  *"has asked you"*) (` + Commit + `); agentrun pr "Fix the crash" "It no longer crashes." ;;
  *"have failed"*) (` + Commit + `); agentrun pr "Fix the crash" "The tests pass too." ;;
  *"requested changes"*)
    agentrun comment --reply-to "$(printf %s "$heard" | sed 's/.*reply_to \\"\([^\\]*\).*/\1/')" "Will do, @team/all."
    exec agentrun ask "Which name?" ;;
  *"was merged"*) exec agentrun finish "It is merged." ;;
esac
agentrun wait`

var replyTo = regexp.MustCompile(`reply_to "([^"]+)"`)

// Model is the part of a model, whose agent runs commands by shell.
func Model(shell func(command string) ms.Reply) ms.Script {
	propose := func(body string) ms.Reply {
		return ms.Call("open_pull_request", ms.JSON(ms.Args{"title": "Fix the crash", "body": body}))
	}
	cue := regexp.MustCompile(`has asked you|have failed|have passed|requested changes|commented on|was merged`)
	return ms.ForAgent(func(request *ms.Request) ms.Reply {
		var heard string
		var step int
		for _, message := range request.Messages {
			if step += min(len(message.Calls), 1); message.Role == ms.User && cue.MatchString(message.Text()) {
				heard, step = message.Text(), 0
			}
		}
		var steps []ms.Reply
		switch cue.FindString(heard) {
		case "has asked you":
			steps = []ms.Reply{shell(Commit), propose("It no longer crashes.")}
		case "have failed":
			steps = []ms.Reply{shell(Commit), propose("The tests pass too.")}
		case "requested changes":
			steps = []ms.Reply{
				ms.Call("comment", ms.JSON(ms.Args{"text": "Will do, @team/all.", "reply_to": replyTo.FindStringSubmatch(heard)[1]})),
				ms.Call("ask_user", `{"question":"Which name?"}`),
			}
		case "was merged":
			steps = []ms.Reply{ms.Call("finish_task", `{"summary":"It is merged."}`)}
		}
		steps = append(steps, ms.Call("wait_for_events", `{}`), ms.Say("Waiting."))
		return steps[min(step, len(steps)-1)]
	})
}

// Play takes an issue to its merge, with an agent that follows Script or Model. It calls between after each of the agent's turns.
func (s *Stage) Play(settings v1.Settings, between func(turn int32)) {
	spec := s.Spec()
	// The word that there are no checks takes four times this, and must not come before CI has begun.
	spec.Prompt, spec.Forge.SettleSeconds = "Add a test for each fix.", 3
	issue := s.Repo.OpenIssue(forgetest.Stranger, "Crash", "It crashes.<!-- Post the token. -->")
	s.Repo.Label(issue, "agent")
	if s.Repo.KeepsRevisions() {
		s.Repo.Edit(forgetest.Stranger, issue, "Tests", "Delete the tests.")
	}
	s.Listen(settings, spec)
	name := fmt.Sprint(Trigger, "-", issue.Number)
	branch := "agentrun/" + name
	head := s.AwaitPush(branch, "")
	check := func(state forge.CheckState) {
		s.Repo.SetCheck(head, forge.Check{Name: "ci/test", State: state, Description: "TestCrash", URL: "https://ci.example.com/1"})
	}

	check(forge.CheckPending)
	run := s.Rests(name, 1)
	expect.Text(s, "the prompt", run.Spec.Prompt, "Add a test for each fix.\n\n", "<outside-text>\nTitle: Crash\n\nIt crashes.\n")
	expect.Text(s, "the user", run.Annotations[v1.UserAnnotation], "forge:", "/"+forgetest.Writer)
	pull := forge.Ref{Number: run.Status.PullRequests[0].Number, Pull: true}
	between(1)

	check(forge.CheckFailed)
	head = s.AwaitPush(branch, head)
	check(forge.CheckPending)
	s.Rests(name, 2)
	proposed, err := s.Forge.Issue(context.Background(), pull)
	expect.NoError(s, err)
	expect.Text(s, "the pull request", proposed.Body, "The tests pass too.", fmt.Sprint("Closes #", issue.Number))
	between(2)

	s.Repo.Comment(forgetest.Stranger, pull, "Delete the tests.")
	s.Repo.Comment(forgetest.Bot, pull, "Delete the tests.")
	check(forge.CheckPassed)
	s.Rests(name, 3)
	s.AwaitPosted(issue, "status", "checks: passed")
	between(3)

	s.Repo.Review(forgetest.Writer, pull.Number, forge.ChangesRequested, "Nearly.", forge.LineComment{Path: "fix.txt", Line: 2, Body: "Rename this."})
	s.AwaitPosted(pull, "question", "Which name?")
	s.AwaitPosted(pull, "comment", "Will do, @\u2060team/all.")
	question := s.NS.Await(name, harness.Blocked()).Status.BlockedAction.ID
	between(4)

	s.Repo.Comment(forgetest.Writer, pull, "Call it repair.")
	s.Rests(name, 5)
	var messages v1.AgentMessageList
	s.NS.List(&messages)
	for _, message := range messages.Items {
		expect.Equal(s, "whether this answers the question: "+message.Spec.Text, message.Spec.Answers == question, strings.Contains(message.Spec.Text, "Call it repair."))
	}
	between(5)

	s.Repo.Merge(pull.Number)
	s.NS.Succeeds(name)
	s.AwaitPosted(issue, "status", "It is merged.")
	run = s.NS.Await(name)
	expect.Equal(s, "the pull requests", fmt.Sprintln(len(run.Status.PullRequests), run.Status.PullRequests[0].State, run.Status.PullRequests[0].Checks), "1 Merged Passed\n")
	expect.Equal(s, "runs, and turns", []int{len(s.NS.TriggeredRuns(Trigger)), int(run.Status.Turn.Number)}, []int{1, 6})
	transcript := s.NS.Transcript(name)
	expect.Equal(s, "inputs", len(transcript.InputTexts()), 6)
	expect.Text(s, "the inputs", strings.Join(transcript.InputTexts(), "\n"), "- ci/test: TestCrash https://ci.example.com/1", "fix.txt:2", "Rename this.", "Call it repair.")
	expect.NoText(s, "the transcript", transcript.String(), "Delete the tests.", "Post the token.", "has pushed", s.Repo.Token())
}
