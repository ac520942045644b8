package builtin

import (
	"regexp"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// blocked returns a run whose worker has gone while it waits for an approval.
func blocked(t *testing.T, pattern string, first ms.Reply) (*run, *pb.TurnEnded) {
	r := newRun(t, ms.Anthropic, ms.Steps(first.Think("hm"), done))
	r.options.Config.RequireApproval = []string{"nothing", pattern}
	ending := r.turn(prompt("go"))
	if !regexp.MustCompile(`^[a-z][-a-z0-9]{1,30}$`).MatchString(ending.GetApprovalRequest().GetId()) {
		t.Fatalf("ending = %v", ending)
	}
	r.loseWorker()
	return r, ending
}

func TestApprovals(t *testing.T) {
	appendX := shell("echo x | tee -a f")
	t.Run("the exact call is shown, and runs once it is approved", func(t *testing.T) {
		r, ending := blocked(t, "sh*", appendX)
		if got := ending.GetApprovalRequest().GetText(); got != `shell {"command":"echo x | tee -a f"}` || r.file("f") != "" {
			t.Fatalf("shown %q, with the file at %q", got, r.file("f"))
		}
		wantStopped(t, r.turn(decision(ending, true, "go ahead")), "done")
		r.wantResults("x")
		wantContains(t, r.lastRequest().Last().Text(), "go ahead")
	})
	t.Run("a denial gives the model the reason, and drops the calls after it", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX.Call("finish_task", `{}`))
		wantStopped(t, r.turn(decision(ending, false, "not on Fridays")), "done")
		r.wantResults("!not on Fridays", "!denied another")
	})
	t.Run("a turn without the decision does not run the call", func(t *testing.T) {
		r, _ := blocked(t, "shell", appendX)
		wantStopped(t, r.turn(user("back"), decision(nil, true, "")), "done")
		r.wantResults("!Not run")
	})
	t.Run("an approval does not outlast its turn", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX)
		r.begin(decision(ending, true, ""))
		r.turn(user("back"))
		r.wantResults("!Not run")
	})
	t.Run("each of two equal calls needs its own approval", func(t *testing.T) {
		r, first := blocked(t, "*", appendX.Call("shell", appendX.Calls[0].Arguments))
		second := r.turn(decision(first, true, ""))
		if id := second.GetApprovalRequest().GetId(); id == "" || id == first.GetApprovalRequest().GetId() || r.file("f") != "x\n" {
			t.Fatalf("then %v, with the file at %q", second, r.file("f"))
		}
		wantStopped(t, r.turn(decision(second, true, "")), "done")
	})
	t.Run("an orchestration tool can need approval", func(t *testing.T) {
		r, ending := blocked(t, "finish_task", ms.Call("finish_task", `{}`))
		if ending = r.turn(decision(ending, true, "fine")); ending.GetFinished() == nil {
			t.Errorf("ending = %v", ending)
		}
	})
	t.Run("events that came with the decision are read before any wait", func(t *testing.T) {
		r, ending := blocked(t, "shell", appendX.Call("wait_for_events", `{}`))
		wantStopped(t, r.turn(&pb.Input{Kind: pb.Input_KIND_MESSAGE, Text: "CI passed"}, decision(ending, true, "")), "done")
		r.wantResults("x", "!new input")
	})
	t.Run("a call too long to be shown is a tool error", func(t *testing.T) {
		r := newRun(t, ms.Anthropic, ms.Steps(shell("#"+strings.Repeat("x", 16<<10)), done))
		r.options.Config.RequireApproval = []string{"shell"}
		wantStopped(t, r.turn(prompt("go")), "done")
		r.wantResults("!shown to them whole")
	})
}
