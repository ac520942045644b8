//go:build e2e

package plugin

import (
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestOperatorOutageIsNamedAndOutlasted(t *testing.T) {
	u := newUser(t)
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(`echo said $AGENTRUN_TURN; [ $AGENTRUN_TURN = 2 ] || agentrun wait`)})
	following := u.start("logs", "a", "-f").prints("to wait for events")
	term := u.terminal(100, 24, "attach", "a")
	term.shows("said 1", "⧗ Waiting")

	manager := u.Manager()
	manager.Scale(0)
	following.prints("Trying again")
	term.shows("reconnecting")
	sending, starting := u.start("send", "a", "wake up"), u.start("run", "go", "-t", "missing")
	u.start("doctor").exits(1, "FAIL  manager", "FAIL  gateway", "no manager pod is ready")
	sending.exits(0, "queued: the operator has not seen it yet")
	starting.exits(0, "no operator has taken the run up")

	manager.Scale(1)
	following.exits(0, "said 1", "wake up", "said 2")
	equal(t, following.out(), u.do("logs", "a"))
	screen := term.shows("said 2", "✓ Success", "^c leave")
	equal(t, strings.Count(screen, "): wake up"), 1)
}

func TestOperatorReplicasEachShowARunLive(t *testing.T) {
	u := newUser(t)
	u.Manager().Scale(2)
	proceed := make(chan struct{})
	model := u.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Step() == 0 {
			select {
			case <-proceed:
			case <-request.Context().Done():
			}
			return modelserver.Call("read_file", `{"path":"in-mid-turn"}`)
		}
		return modelserver.Reply{Text: "Half a thought", Fault: modelserver.Stall}
	})
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: model.Settings()})

	// The worker has one connection, so one of these is at the other replica.
	var followers []*process
	for _, pod := range u.ManagerPods() {
		followers = append(followers, u.start("logs", "a", "-f", "--gateway", u.gatewayAddress(pod)).prints("prompt: go"))
	}
	term := u.terminal(80, 24, "attach", "a")
	term.shows("prompt: go")
	close(proceed)
	for _, follower := range followers {
		follower.prints("in-mid-turn")
	}
	term.shows("in-mid-turn", "agent: Half a thought")
}
