package worker

import (
	"context"
	"errors"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// askAgainAfter spaces out requests to leave that the run refuses without moving on.
const askAgainAfter = time.Second

// follow does what the run's state says, until the execution ends.
func (w *worker) follow(executionCtx, agentCtx context.Context) error {
	for agentCtx.Err() == nil {
		state, _ := w.feed.latest()
		if err := w.obey(executionCtx, agentCtx, state); err != nil {
			return err
		}
	}
	return context.Cause(agentCtx)
}

// obey returns nil only once the run has moved on from state.
func (w *worker) obey(executionCtx, agentCtx context.Context, state *pb.RunState) error {
	stateCtx, cancel := w.while(agentCtx, state)
	defer w.tendResident(executionCtx, stateCtx, state)()
	defer cancel()

	var err error
	switch state.GetMode() {
	case pb.RunState_MODE_TURN:
		err = w.takeTurn(executionCtx, stateCtx, state)
	case pb.RunState_MODE_IDLE:
		if !state.GetAwaitsApproval() || !w.holdsRequest() {
			err = w.leaveAfter(executionCtx, stateCtx, w.IdleOnComplete, pb.ReportRequest_Leaving_CAUSE_IDLE, state)
		}
	case pb.RunState_MODE_HIBERNATE:
		err = w.leaveAfter(executionCtx, stateCtx, 0, pb.ReportRequest_Leaving_CAUSE_HIBERNATE, state)
	case pb.RunState_MODE_SETUP, pb.RunState_MODE_WAIT, pb.RunState_MODE_EXIT:
	}
	if err == nil {
		rest(stateCtx, nil)
	}
	return err
}

var errMovedOn = errors.New("the run has moved on")

// while returns a context that ends when the run leaves state's mode or turn.
func (w *worker) while(ctx context.Context, state *pb.RunState) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		defer cancel(errMovedOn)
		_ = w.feed.awaitState(ctx, func(latest *pb.RunState) bool { return !sameStep(latest, state) })
	}()
	return ctx, func() { cancel(nil) }
}

func sameStep(a, b *pb.RunState) bool {
	return a.GetMode() == b.GetMode() && a.GetTurn() == b.GetTurn() && a.GetAwaitsApproval() == b.GetAwaitsApproval()
}

// rest blocks, and reports whether alarm rang before ctx ended.
func rest(ctx context.Context, alarm <-chan time.Time) bool {
	select {
	case <-alarm:
		return true
	case <-ctx.Done():
		return false
	}
}
