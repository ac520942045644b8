package worker

import (
	"context"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// saveSessionAfter gives an agent time to write its session out, and keeps the
// upload out of the way of a quick wake.
const saveSessionAfter = time.Second

// hasResident reports whether the agent has a session to save before its pod goes.
func (w *worker) hasResident() bool {
	_, ok := w.agent.(agent.Resident)
	return ok
}

// holdsRequest reports whether only this pod can act on the approval that the run waits for.
func (w *worker) holdsRequest() bool {
	resident, ok := w.agent.(agent.Resident)
	return ok && resident.HoldsRequest()
}

// tendResident saves the session of an agent at rest, and later stops its process.
// The function that it returns waits for that to end, which it does with stateCtx.
func (w *worker) tendResident(executionCtx, stateCtx context.Context, state *pb.RunState) (wait func()) {
	done := make(chan struct{})
	resident, ok := w.agent.(agent.Resident)
	if !ok || state.GetMode() != pb.RunState_MODE_WAIT && state.GetMode() != pb.RunState_MODE_IDLE {
		return func() {}
	}
	go func() {
		defer close(done)
		stop := time.After(time.Duration(w.config.GetAcp().GetStopAfterSeconds()) * time.Second)
		if rest(stateCtx, time.After(saveSessionAfter)) {
			w.saveSession(executionCtx, resident)
		}
		if (!state.GetAwaitsApproval() || !resident.HoldsRequest()) && rest(stateCtx, stop) {
			w.suspendAgent(executionCtx)
		}
	}()
	return func() { <-done }
}

// suspendAgent stops the agent's process, if it keeps one, and saves its session.
func (w *worker) suspendAgent(ctx context.Context) {
	if resident, ok := w.agent.(agent.Resident); ok {
		resident.Suspend()
		w.saveSession(ctx, resident)
	}
}

// saveSession may fail, since the transcript holds what the session would.
func (w *worker) saveSession(ctx context.Context, resident agent.Resident) {
	session, err := resident.Save(ctx)
	switch {
	case err != nil && ctx.Err() == nil && err.Error() != w.sessionTrouble:
		w.sessionTrouble = err.Error()
		w.record(transcript.Notice("the agent's session was not saved: " + err.Error()))
	case session != nil:
		w.record(&pb.Entry{Kind: &pb.Entry_SessionCheckpoint{SessionCheckpoint: session}})
	}
	_ = w.journal.Flush(ctx)
}
