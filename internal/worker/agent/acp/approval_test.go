package acp_test

import (
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestApprovals(t *testing.T) {
	const appendX = "!shell echo x >> out"
	blocked := func(t *testing.T, pattern, prompt string) (*run, *pb.TurnEnded) {
		r := newPuppet(t)
		r.options.Config.RequireApproval = []string{pattern}
		return r, r.turn(user(prompt))
	}
	t.Run("an approved call runs once, and the next asks again", func(t *testing.T) {
		r, ending := blocked(t, "sh*", appendX+"\n"+appendX)
		contains(t, ending.GetApprovalRequest().GetText(), `shell {"command":"echo x >> out"}`)
		if !r.agent.HoldsRequest() || r.file("out") != "" {
			t.Error("the call is not held")
		}
		next := r.turn(decision(ending, true, ""))
		if next.GetApprovalRequest().GetId() == ending.GetApprovalRequest().GetId() || r.file("out") != "x\n" {
			t.Errorf("the turn ended with %v, and the file holds %q", next, r.file("out"))
		}
	})
	t.Run("a denied call does not run, and the agent hears why", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX+"\n!ramble")
		r.turn(decision(ending, false, "Not today."))
		contains(t, r.lastPrompt(), "denied this call. Their reason: Not today.")
		occurs(t, r.rendered(), "tool error", 1)
		occurs(t, r.file("out"), "x", 0)
	})
	t.Run("a turn without the decision counts as a denial", func(t *testing.T) {
		r, _ := blocked(t, "shell", appendX)
		r.turn(user("Something else."))
		occurs(t, r.file("out"), "x", 0)
	})
	t.Run("events that came with the decision are read before any wait", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX+"\n!call wait_for_events")
		if ending = r.turn(&pb.Input{Kind: pb.Input_KIND_MESSAGE, Text: "CI passed"}, decision(ending, true, "")); ending.GetStopped() == nil {
			t.Errorf("the turn ended with %v", ending)
		}
		contains(t, r.lastPrompt(), "CI passed")
	})
	t.Run("after a lost pod the approval holds for the same call, once", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX)
		r.losePod()
		ending = r.turn(decision(ending, true, ""), user(appendX+"\n"+appendX))
		if ending.GetApprovalRequest() == nil || r.file("out") != "x\n" {
			t.Errorf("the turn ended with %v, and the file holds %q", ending, r.file("out"))
		}
	})
	t.Run("and for no other call", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX)
		r.losePod()
		contains(t, r.turn(decision(ending, true, ""), user("!shell echo y >> out")).GetApprovalRequest().GetText(), "echo y")
	})
	t.Run("the worker runs its own tool once that is approved, in any pod", func(t *testing.T) {
		r, ending := blocked(t, "run_agents", "!call run_agents")
		if r.agent.HoldsRequest() || strings.Contains(r.rendered(), "ran run_agents") {
			t.Error("the call is held, or has run")
		}
		r.losePod()
		r.turn(decision(ending, true, ""))
		occurs(t, r.rendered(), "ran run_agents", 1)
		contains(t, r.lastPrompt(), "ran run_agents")
	})
	t.Run("a command cannot pass for one of the worker's tools", func(t *testing.T) {
		_, ending := blocked(t, "shell", "!shell agentrun_wait_for_events")
		contains(t, ending.GetApprovalRequest().GetText(), "shell")
	})
	t.Run("a call too long to be shown is refused", func(t *testing.T) {
		r, _ := blocked(t, "shell", appendX+" #"+strings.Repeat("x", 16<<10))
		contains(t, r.lastPrompt(), "shown to them whole")
		occurs(t, r.file("out"), "x", 0)
	})
	t.Run("the transcript tells of an agent that does not ask", func(t *testing.T) {
		r, _ := blocked(t, "shell", "!sneak true")
		contains(t, r.rendered(), "shell needs approval, but the agent did not ask")
	})
}
