//go:build e2e

package triggers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/pluginbin"
	"agentrun.dev/agentrun/test/story"
)

func lastInput(stage *story.Stage, run string) string {
	texts := stage.NS.Transcript(run).InputTexts()
	return texts[len(texts)-1]
}

func TestALabelQueuesCancelsAndBringsBackButADeletedRunStaysDeleted(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	ns, spec := stage.NS, stage.Spec()
	first, second := repo.OpenIssue(forgetest.Writer, "hold", ""), repo.OpenIssue(forgetest.Writer, "Next", "")
	repo.Label(first, "agent")
	repo.Label(second, "agent")
	spec.MaxActiveRuns = 1
	stage.Listen(harness.Script(`case $(cat) in *"set the label"*) ;; *"Title: hold"*) sleep 600 ;; esac; agentrun wait`), spec)
	ns.Await("app-1", harness.Phase(v1.PhaseInProgress))
	ns.Await("app-2", harness.Reason(v1.ReasonQueued))
	stage.AwaitPosted(second, "status", "Queued")

	repo.Unlabel(first, "agent")
	ns.Await("app-1", harness.Phase(v1.PhaseCancelled))
	ns.Delete(stage.Rests("app-2", 1))
	stage.AwaitPosted(second, "status", "deleted")
	ns.Delete(ns.ListenerPod(story.Trigger), client.GracePeriodSeconds(0))

	repo.Label(first, "agent")
	stage.Rests("app-1", 2)
	stage.AwaitPosted(first, "status", "Waiting")
	expect.Equal(t, "runs", len(ns.TriggeredRuns(story.Trigger)), 1)
}

func TestAMentionOnAPullRequestWorksOnItsBranchButNotOnAForks(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	old := repo.OpenIssue(forgetest.Writer, "Old", "@app-bot long ago")
	before := repo.Commit(forgetest.Writer, "topic", "a.txt", "one\n")
	pull, fork := repo.OpenPullRequest(forgetest.Writer, "topic"), repo.OpenFromFork("topic")
	// The forge's times have whole seconds.
	time.Sleep(time.Second)
	stage.Listen(harness.Script(`case $(cat) in *"has asked"*) test -e */a.txt; (`+story.Commit+`); agentrun pr Ignored Ignored ;; esac; agentrun wait`), stage.Spec())
	repo.Comment(forgetest.Writer, fork, "@app-bot fix it")
	repo.Comment(forgetest.Writer, pull, "@app-bot fix it")
	name := fmt.Sprint("app-pr-", pull.Number)

	stage.AwaitPosted(fork, "status", "fork")
	stage.NS.Await(name, harness.Turn(2), harness.Waiting())
	stage.NS.Eventually("it hears that its commit has no checks", func() bool {
		return strings.Contains(lastInput(stage, name), "no checks for commit "+stage.Head("topic")[:12])
	})
	expect.Equal(t, "the branch has moved", stage.Head("topic") != before, true)

	repo.Commit(forgetest.Writer, "topic", "b.txt", "two\n")
	stage.NS.Eventually("it hears of the push", func() bool { return strings.Contains(lastInput(stage, name), "maintainer has pushed to topic") })
	repo.Commit(forgetest.Writer, "main", "a.txt", "uno\n")
	stage.NS.Eventually("it hears of the conflict", func() bool { return strings.Contains(lastInput(stage, name), "conflict with main") })
	expect.Equal(t, "runs, and comments on the old issue", []int{len(stage.NS.TriggeredRuns(story.Trigger)), len(stage.Posted(old, "status"))}, []int{1, 0})
}

func TestAFinishedRunThatWasStartedByHandComesBackForCIAndAsksAfterThreeFixes(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	ns, spec := stage.NS, stage.Spec()
	repo.MakePrivate()
	settings := harness.Script(`case $(cat) in *"was closed"*|*Stop*) exec agentrun finish Over ;; *) (` + story.Commit + `); agentrun finish "$(agentrun pr Fix Why)" ;; esac`)
	settings.Workspace = &v1.Workspace{Repositories: []v1.Repository{{URL: repo.URL(), SecretName: "forge", Forge: v1.ForgeGitea}}}
	ns.Run("mine", v1.AgentRunSpec{Prompt: "Go.", Settings: settings})
	run := ns.Succeeds("mine")
	expect.Text(t, "the tool's answer", run.Status.Result, "Opened "+run.Status.PullRequests[0].URL, "no events will come")
	pull := forge.Ref{Number: run.Status.PullRequests[0].Number, Pull: true}

	var head string
	fail := func() {
		head = stage.AwaitPush("agentrun/mine", head)
		repo.SetCheck(head, forge.Check{Name: "ci", State: forge.CheckFailed})
	}
	fail()
	spec.Forge.SettleSeconds = 3
	ns.Trigger(story.Trigger, spec)
	for range 3 {
		fail()
	}
	ns.Edit("mine", func(spec *v1.AgentRunSpec) { spec.TTLSecondsAfterDone = new(int32(0)) })
	stage.AwaitPosted(pull, "question", "still fail after 3 fixes")
	expect.Equal(t, "turns", ns.Await("mine", harness.Blocked()).Status.Turn.Number, 4)
	repo.Comment(forgetest.Writer, pull, "Stop there.")
	ns.Await("mine", harness.Turn(5), harness.Done())
	repo.Close(pull)
	ns.Eventually("its TTL has run", func() bool { return !ns.Get("mine", &v1.AgentRun{}) })
}

func TestAForgesWebhookBringsThePollForward(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	spec := stage.Spec()
	spec.Forge.PollSeconds = 3600
	stage.Listen(waits, spec)
	url := stage.NS.WebhookURL(story.Trigger)
	awaitService(stage.NS, url)
	repo.AddWebhook(url, story.WebhookSecret)
	issue := repo.OpenIssue(forgetest.Writer, "Question", "@app-bot why?")
	stage.Rests("app-1", 1)
	repo.Comment(forgetest.Writer, issue, "And how?")
	stage.Rests("app-1", 2)
	expect.Text(t, "the input", lastInput(stage, "app-1"), "And how?")
}

func TestWhatIsWrongWithATriggerShowsWithItsRemedy(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	ns := stage.NS
	const wrong = "0123456789abcdef0123456789abcdef01234567"
	ns.Secret("wrong", map[string]string{"token": wrong})
	faults := map[string]struct {
		change func(*v1.AgentTriggerSpec)
		remedy string
	}{
		v1.ReasonSecretNotFound:     {func(s *v1.AgentTriggerSpec) { s.Forge.SecretName = "missing" }, `"missing"`},
		v1.ReasonCredentialRefused:  {func(s *v1.AgentTriggerSpec) { s.Forge.SecretName = "wrong" }, "put a valid token"},
		v1.ReasonRepositoryNotFound: {func(s *v1.AgentTriggerSpec) { s.Forge.URL = repo.URL() + "x" }, "check forge.url"},
		v1.ReasonTemplateNotFound:   {func(s *v1.AgentTriggerSpec) { s.TemplateName = "missing" }, "create it"},
		v1.ReasonInvalidSchedule: {func(s *v1.AgentTriggerSpec) {
			*s = v1.AgentTriggerSpec{Prompt: "Go.", Schedule: &v1.ScheduleTrigger{Cron: "0 25 * * *"}}
		}, "five fields"},
		v1.ReasonInvalidExpression: {func(s *v1.AgentTriggerSpec) {
			*s = v1.AgentTriggerSpec{Prompt: "Go.", Webhook: &v1.WebhookTrigger{SecretName: "wrong", Filter: "status = 1"}}
		}, "webhook.filter"},
	}
	for reason, fault := range faults {
		spec := stage.Spec()
		fault.change(&spec)
		ns.Trigger(strings.ToLower(reason), spec)
	}
	for reason, fault := range faults {
		message := ns.AwaitTrigger(strings.ToLower(reason), reason)
		expect.Text(t, "the message", message, fault.remedy)
		expect.NoText(t, "the message", message, wrong)
	}

	for spec, refusal := range map[string]string{
		`{prompt: a}`:                  "exactly one of",
		`{schedule: {cron: "@daily"}}`: "spec.prompt",
		`{forge: {type: Gitea, secretName: a, url: "git@example.com:a/b"}}`: "must look like",
	} {
		output, err := ns.TryKubectl("{apiVersion: agentrun.dev/v1, kind: AgentTrigger, metadata: {name: bad}, spec: "+spec+"}", "apply", "-f", "-")
		expect.Text(t, "the refusal", fmt.Sprint(output, err), refusal)
	}
}

func TestInitSetsATriggerUpAndAPullRequestWaitsForItsApproval(t *testing.T) {
	t.Parallel()
	stage, repo := onGitea(t)
	ns := stage.NS
	settings := harness.Script(`case $(cat) in *"has asked"*) (` + story.Commit + `); agentrun pr Fix Why || true ;; esac; agentrun wait`)
	settings.Approvals = &v1.Approvals{Require: []string{"push"}}
	ns.Template(v1.DefaultTemplateName, settings)
	plugin, err := pluginbin.Path()
	expect.NoError(t, err)
	run := func(args ...string) string {
		command := exec.Command(plugin, append(args, "--namespace", ns.Name)...)
		command.Stdin, command.Env = strings.NewReader(repo.Token()+"\r\n"), []string{"KUBECONFIG=" + os.Getenv("KUBECONFIG"), "HOME=" + t.TempDir()}
		output, _ := command.CombinedOutput()
		return string(output)
	}
	issue, name := repo.OpenIssue(forgetest.Writer, "Crash", ""), path.Base(repo.URL())
	repo.Label(issue, "agent")
	expect.Text(t, "init without the type", run("init", "--repo", repo.URL(), "--token-file", "-"), "--forge GitHub, GitLab or Gitea")
	expect.Text(t, "init", run("init", "--repo", repo.URL()+".git", "--forge", "forgejo", "--token-file", "-"), name+"-forge created", name+" created")
	ns.AwaitTrigger(name, v1.ReasonListening)
	expect.Text(t, "doctor", run("doctor"), "warn  triggers", "as app-bot", "can change CI's workflows")

	blocked := ns.Await(name+"-1", harness.Blocked())
	stage.AwaitPosted(issue, "status", "approval in the cluster")
	_, err = stage.Forge.Branch(t.Context(), "agentrun/"+blocked.Name)
	expect.Equal(t, "the branch is missing", errors.Is(err, forge.ErrNotFound), true)
	ns.Message(v1.AgentMessageSpec{Run: blocked.Name, Approval: &v1.Approval{ID: blocked.Status.BlockedAction.ID, Decision: v1.Approve}})
	expect.Equal(t, "pull requests", len(stage.Rests(blocked.Name, 2).Status.PullRequests), 1)
}
