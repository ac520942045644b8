//go:build e2e

package plugin

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

func TestRepoUsesTheTemplatesSecretAndAPushIsApprovedByItsCommits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	forge := harness.NewForge(t, u.Namespace, harness.OverHTTPS)
	u.Create(&v1.AgentTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: v1.DefaultTemplateName},
		Spec:       v1.AgentTemplateSpec{Settings: v1.Settings{Workspace: &v1.Workspace{Repositories: []v1.Repository{{URL: forge.URL, SecretName: "git"}}}}},
	})
	u.do("run", "go", "--name", "a", "--repo", forge.URL+"#main", "--require-approval", "push", "--", "sh", "-ec", `
		[ $AGENTRUN_TURN = 1 ] || exec cat
		echo x >notes; cd app; echo Hello >README; git commit -qam Greet; git push origin HEAD:agentrun/a`)
	u.Await("a", harness.Phase(v1.PhaseBlocked))

	patch := u.start("diff", "a").exits(0, "outside its repository").out()
	holds(t, patch, "+++ b/README", "+Hello")
	lacks(t, patch, "notes")
	holds(t, u.do("logs", "a"), "changes:", "agentrun/a to "+forge.URL, `"Greet"`)
	u.do("approve", "a", "--yes")
	holds(t, u.Succeeds("a").Status.Result, `"approved":true`, "is done")
	equal(t, forge.Ask("show", "agentrun/a:README"), "Hello")
}
