//go:build e2e

package examples

import (
	"regexp"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

func TestGettingStartedGoesAsItSays(t *testing.T) {
	t.Parallel()
	r := newReader(t, "docs/guides/getting-started.md", shellBlock)
	expect.Text(t, "the list", r.follow("script.yaml"), "notes   WaitingForEvents   WaitingForEvents")
	r.follow("delete pod")
	r.follow("kind: AgentMessage")
	expect.Text(t, "the transcript", r.follow("logs notes"), "milk,eggs")
	expect.Equal(t, "the execution", r.Succeeds("notes").Status.Execution.Number, 2)

	r.playFirstRun()
	expect.Text(t, "the live view", r.follow("first-run.yaml"), "run_agents")
	expect.Text(t, "the tree and the result", r.follow("tree licences"), licences...)
	expect.Equal(t, "the phases", r.Phases("licences")[2], v1.PhaseWaitingForEvents)

	r.follow("delete agentrun")
	r.Eventually("nothing is left", func() bool { return r.Kubectl("get", "agentrun-all,pods", "-o", "name") == "" })
}
