package worker_test

import (
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestACommandGetsTheInputsOfATurnThatWasCancelledOnceMore(t *testing.T) {
	t.Parallel()
	r := newScriptRun(t, `[ $AGENTRUN_TURN != 2 ] || sleep 600; cat`)
	p := r.start()
	r.untilAtRest(pb.RunState_MODE_IDLE, 1)
	r.tell(pb.Input_KIND_USER, "first")
	r.until("the turn has the message", func() bool { return strings.Contains(storyOf(r.entries()), "<first>") })
	r.edit(func() {
		r.turnOpen = false
		r.setMode(pb.RunState_MODE_EXIT)
	})
	p.exitsCleanly()

	r.tell(pb.Input_KIND_USER, "second").start(idleFor(0)).exitsCleanly()
	equal(t, "the turn after the cancel", r.lastEnding().GetStopped().GetText(),
		`{"turn":3,"inputs":[{"kind":"user","text":"first","repeated":true},{"kind":"user","text":"second"}]}`)
	r.tell(pb.Input_KIND_USER, "third").start(idleFor(0)).exitsCleanly()
	equal(t, "the turn after that", r.lastEnding().GetStopped().GetText(), `{"turn":4,"inputs":[{"kind":"user","text":"third"}]}`)
}
