package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestTheIdleTimerRunsOnlyOnceTheRunIsIdle(t *testing.T) {
	t.Parallel()
	r := newRun(t, callFirst("wait_for_events", "")).tell(pb.Input_KIND_PROMPT, "go")
	p := r.start(idleFor(time.Millisecond))
	r.untilAtRest(pb.RunState_MODE_WAIT, 1)
	var before, after int
	r.edit(func() { before = len(r.calls) })
	time.Sleep(200 * time.Millisecond)
	r.edit(func() { after = len(r.calls) })
	equal(t, "calls while waiting", after-before, 0)

	r.tell(pb.Input_KIND_USER, "hi")
	p.exitsCleanly()
	equal(t, "cause", r.lastReport().GetLeaving().GetCause(), pb.ReportRequest_Leaving_CAUSE_IDLE)
	equal(t, "turn", r.lastReport().GetLeaving().GetTurn(), 2)
}

func TestInputThatRacesTheIdleExitIsNotLost(t *testing.T) {
	t.Parallel()
	r := newRun(t, stopAtOnce)
	r.before = func(call string) error {
		if call == "Report" && len(r.reports) == 1 {
			r.accept(&pb.Input{Text: "late"})
		}
		return nil
	}
	r.start(skipInitialTurn, idleFor(time.Millisecond)).exitsCleanly()
	equal(t, "reports", r.events(), "setup_ended leaving turn_taken turn_ended leaving")
	equal(t, "transcript", r.story(), "execution1 ready turn1 <late> end")
}

func TestAWaitingWorkerLeavesItsFilesToAReplacement(t *testing.T) {
	t.Parallel()
	for cause, stop := range map[string]func(*run, *pod){
		"CAUSE_HIBERNATE":  func(r *run, _ *pod) { r.edit(func() { r.setMode(pb.RunState_MODE_HIBERNATE) }) },
		"CAUSE_TERMINATED": func(_ *run, p *pod) { p.terminate() },
	} {
		t.Run(cause, func(t *testing.T) {
			r := newScriptRun(t, `tool wait_for_events {}`)
			p := r.start()
			r.untilAtRest(pb.RunState_MODE_WAIT, 1)
			must(t, os.WriteFile(filepath.Join(p.dir, "late"), []byte("kept"), 0o600))
			stop(r, p)
			p.exitsCleanly()
			equal(t, "cause", r.lastReport().GetLeaving().GetCause().String(), cause)

			p = r.start(skipInitialTurn, idleFor(0))
			r.untilAtRest(pb.RunState_MODE_WAIT, 1)
			contains(t, "the transcript", r.story(), "wait_for_events end checkpoint execution2")
			equal(t, "the wait is still open", strings.Contains(r.story(), "="), false)
			equal(t, "file", p.file("late"), "kept")
		})
	}
}

func TestTerminationInMidTurnStoresTheInterruptedStepWithItsFiles(t *testing.T) {
	t.Parallel()
	begun := make(chan struct{})
	r := newRun(t, func(ctx context.Context, turn agent.Turn, dir string) (*pb.TurnEnded, error) {
		turn.Record(transcript.Call(transcript.FunctionCall(&pb.ToolUse{Id: "c", Name: "shell"})))
		err := errors.Join(turn.Flush(ctx), os.WriteFile(filepath.Join(dir, "half"), nil, 0o600))
		close(begun)
		<-ctx.Done()
		return nil, errors.Join(err, ctx.Err())
	}).tell(pb.Input_KIND_PROMPT, "go")
	p := r.start()
	<-begun
	p.terminate()
	p.exitsCleanly()
	equal(t, "last segment", storyOf(r.decodedSegments()[len(r.segments)-1].Entries), "=interrupted checkpoint")
	equal(t, "reports", r.events(), "setup_ended leaving")
}

func TestAStoppedCommandStoresNeitherAnEndingNorItsFiles(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*run, *pod){
		"on termination": func(_ *run, p *pod) { p.terminate() },
		"on a cancel":    func(r *run, _ *pod) { r.edit(func() { r.setMode(pb.RunState_MODE_EXIT) }) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newScriptRun(t, `echo a > a; tool send_message '{"to":"parent","text":"begun"}'; sleep 600`)
			p := r.start()
			r.until("the message is sent", func() bool { return strings.HasSuffix(storyOf(r.entries()), "=output") })
			stop(r, p)
			p.exitsCleanly()
			equal(t, "transcript", r.story(), "execution1 ready turn1 <go> send_message =output")
		})
	}
}

func TestTerminationDuringSetUpStoresNoCheckpoint(t *testing.T) {
	t.Parallel()
	r := newScriptRun(t, "true")
	r.config.Workspace.Setup = []string{"echo a > a", "sleep 600"}
	p := r.start()
	r.until("the first step is stored", func() bool { return len(r.segments) == 2 })
	p.terminate()
	p.exitsCleanly()
	equal(t, "blobs stored", slices.Contains(r.calls, "PutBlob"), false)
	equal(t, "cause", r.lastReport().GetLeaving().GetCause(), pb.ReportRequest_Leaving_CAUSE_TERMINATED)
}

func TestASignalWithoutThePodsDeletionIsAFailedExit(t *testing.T) {
	t.Parallel()
	r := newRun(t, stopAtOnce)
	r.podStays = true
	p := r.start(skipInitialTurn)
	r.untilAtRest(pb.RunState_MODE_IDLE, 0)
	p.terminate()
	equal(t, "the exit", fmt.Sprint(p.wait()), "stopped by a signal, though the pod was not deleted")
}

func TestTerminationDoesNotHangOnAnUnreachableGateway(t *testing.T) {
	t.Parallel()
	r := newRun(t, stopAtOnce)
	p := r.start(skipInitialTurn, func(o *worker.Options) { o.Grace = 100 * time.Millisecond })
	r.untilAtRest(pb.RunState_MODE_IDLE, 0)
	r.edit(func() { r.before = func(string) error { return refusal(connect.CodeUnavailable, "down") } })
	p.terminate()
	p.exitsCleanly()
}
