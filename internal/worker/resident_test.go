package worker_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// resident has a session to save once its process has stopped.
type resident struct {
	funcAgent
	holds              bool
	suspended, unsaved atomic.Bool
}

func (r *resident) HoldsRequest() bool { return r.holds }

func (r *resident) Suspend() {
	if !r.suspended.Swap(true) {
		r.unsaved.Store(true)
	}
}

func (r *resident) Save(context.Context) (*pb.SessionCheckpoint, error) {
	if !r.unsaved.Swap(false) {
		return nil, nil
	}
	return &pb.SessionCheckpoint{Id: "session"}, nil
}

func (r *resident) option(o *worker.Options) {
	o.NewAgent = func(context.Context, worker.Site) (agent.Agent, error) { return r, nil }
}

func (r *run) untilSessionIsSaved() {
	r.t.Helper()
	r.until("the session is saved", func() bool {
		entries := r.entries()
		return len(entries) > 0 && entries[len(entries)-1].GetSessionCheckpoint() != nil && !transcript.Summarise(entries).MidTurn()
	})
}

func TestALongWaitStopsAResidentAgentAndKeepsThePod(t *testing.T) {
	t.Parallel()
	r := newRun(t, nil).tell(pb.Input_KIND_PROMPT, "go")
	r.start((&resident{funcAgent: funcAgent{turn: callFirst(tools.WaitForEvents, "{}")}}).option)
	r.untilSessionIsSaved()
	r.tell(pb.Input_KIND_USER, "wake")
	r.untilAtRest(pb.RunState_MODE_IDLE, 2)
}

func TestAWorkerThatLeavesAtOnceFirstSavesTheSession(t *testing.T) {
	t.Parallel()
	r := newRun(t, nil).tell(pb.Input_KIND_PROMPT, "go")
	r.start((&resident{funcAgent: funcAgent{turn: stopAtOnce}}).option, idleFor(0)).exitsCleanly()
	r.untilSessionIsSaved()
}

func TestAPodStaysWhileItsAgentHoldsARequestThatTheRunWaitsFor(t *testing.T) {
	t.Parallel()
	r := newRun(t, nil).tell(pb.Input_KIND_PROMPT, "go")
	r.edit(func() { r.state.AwaitsApproval = true })
	holder := &resident{funcAgent: funcAgent{turn: stopAtOnce}, holds: true}
	p := r.start(holder.option, idleFor(0))
	r.untilAtRest(pb.RunState_MODE_IDLE, 1)
	time.Sleep(1500 * time.Millisecond)
	equal(t, "whether the agent was stopped", holder.suspended.Load(), false)

	r.edit(func() {
		r.state.AwaitsApproval = false
		r.setMode(pb.RunState_MODE_IDLE)
	})
	p.exitsCleanly()
}
