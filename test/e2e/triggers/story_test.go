//go:build e2e

package triggers

import (
	"testing"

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
