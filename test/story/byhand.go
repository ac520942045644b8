package story

import (
	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

// OpenByHand starts a run without a trigger, and returns once it has opened a pull request and waits.
func (s *Stage) OpenByHand(name string) v1.PullRequest {
	s.Helper()
	settings := harness.Script(`[ "$AGENTRUN_TURN" != 1 ] || { (` + Commit + `); agentrun pr Fix Why; }; agentrun wait`)
	settings.Workspace = &v1.Workspace{Repositories: []v1.Repository{{URL: s.Repo.URL(), SecretName: "forge", Forge: s.kind}}}
	s.NS.Run(name, v1.AgentRunSpec{Prompt: "Fix it.", Settings: settings})
	opened := harness.That("with a pull request", func(run *v1.AgentRun) bool { return len(run.Status.PullRequests) > 0 })
	return s.NS.Await(name, harness.Waiting(), opened).Status.PullRequests[0]
}
