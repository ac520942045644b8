//go:build e2e

package triggers

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/story"
)

func undisturbed(int32) {}

func TestTheBuiltInAgentTakesAnIssueToItsMergeAndWaitsWithNoPod(t *testing.T) {
	t.Parallel()
	stage, _ := onGitea(t)
	model := stage.NS.Model(modelserver.Anthropic, story.Model(harness.Shell))
	settings := model.Settings()
	settings.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
	stage.Play(settings, func(turn int32) {
		if turn == 1 {
			stage.NS.Await("app-1", harness.Reason(v1.ReasonHibernated))
		}
	})
	expect.Equal(t, "model requests", len(model.Requests()), 11)
}

func TestAScriptTakesAnIssueToItsMergeOnEachForge(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]func(testing.TB, string) *forgeserver.Repository{"GitHub": forgeserver.GitHub, "GitLab": forgeserver.GitLab} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			story.New(t, ns, v1.ForgeType(kind), start(t, ns.Host)).Play(harness.Script(story.Script), undisturbed)
		})
	}
}

func TestAGitHubAppTakesAnIssueToItsMergeWithRenewedTokensAndThroughARateLimit(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	repo := forgeserver.GitHub(t, ns.Host)
	// A token is renewed ten minutes before its end, so each of these serves for two seconds.
	app, stage := repo.InstallApp(10*time.Minute+2*time.Second), story.New(t, ns, v1.ForgeGitHub, repo)
	wrong, spec := app.Secret(), stage.Spec()
	wrong["app-id"], spec.Forge.SecretName, stage.SecretName = "8", "wrong", "app"
	ns.Secret("wrong", wrong)
	ns.Secret("app", app.Secret())
	refused := ns.Trigger("wrong", spec)
	expect.Text(t, "the refusal", ns.AwaitTrigger("wrong", v1.ReasonCredentialRefused), `check the App in the Secret "wrong"`, "does not accept this app-id")
	ns.Delete(refused)

	stage.Play(harness.Script(story.Script), func(turn int32) {
		if turn == 3 {
			repo.LimitRate(true)
			ns.AwaitTrigger(story.Trigger, v1.ReasonRateLimited)
			repo.LimitRate(false)
		}
	})
	expect.Text(t, "the trigger's message", ns.AwaitTrigger(story.Trigger, v1.ReasonListening), "as app-bot[bot]")
	expect.Equal(t, "the tokens of the two pushes", app.TokensSentTo("/git-receive-pack"), 2)
	expect.Equal(t, "the listener's token was renewed", app.TokensSentTo("/issues") > 1, true)
	expect.NoText(t, "the transcript and the listener's log",
		ns.Transcript("app-1").String()+ns.Kubectl("logs", ns.ListenerPod(story.Trigger).Name), forgeserver.AppTokenPrefix, "PRIVATE KEY")
}

// It runs alone, since the others share the manager and the forge.
func TestOperatorListenerAndForgeAreKilledAndEachEventArrivesOnce(t *testing.T) {
	stage, repo := onGitea(t)
	ns := stage.NS
	stage.Play(harness.Script(story.Script), func(turn int32) {
		switch turn {
		case 1:
			repo.AddWebhook(ns.WebhookURL(story.Trigger), story.WebhookSecret)
		case 2:
			gitea.server.Kill()
			ns.AwaitTrigger(story.Trigger, v1.ReasonForgeUnavailable)
			expect.NoError(t, gitea.server.Revive())
		case 3:
			for _, pod := range ns.ManagerPods() {
				ns.Delete(&pod, client.GracePeriodSeconds(1))
			}
			return
		}
		ns.Delete(ns.ListenerPod(story.Trigger), client.GracePeriodSeconds(0))
	})
}
