//go:build e2e

package agents_test

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
	"agentrun.dev/agentrun/test/story"
)

func TestAnAgentTakesAnIssueToItsMerge(t *testing.T) {
	forEachAgent(t, func(t *trial) {
		gitea, err := giteaserver.Start(t.ns.Host, forgetest.PageSize)
		expect.NoError(t, err)
		t.Cleanup(gitea.Close)
		story.New(t.T, t.ns, v1.ForgeGitea, gitea.NewRepository(t)).Play(t.spec(story.Model(t.Shell)).Settings, func(int32) {})
	})
}
