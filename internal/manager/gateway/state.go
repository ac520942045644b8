package gateway

import (
	"cmp"
	"context"
	"fmt"

	"connectrpc.com/connect"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// inputsPerMessage keeps a message of the largest inputs within the protocol's limit.
const inputsPerMessage = workerenv.MaxRPCBytes / workerenv.MaxTextBytes / 2

func (s service) GetConfig(ctx context.Context, _ *connect.Request[pb.GetConfigRequest]) (*connect.Response[pb.GetConfigResponse], error) {
	config := workerpod.Config(callerOf(ctx).run, s.MaxWorkspaceBytes)
	config.HttpProxy, config.HttpsProxy = s.Proxy.SecretURLs()
	return connect.NewResponse(&pb.GetConfigResponse{Config: config}), nil
}

func (s service) Report(ctx context.Context, request *connect.Request[pb.ReportRequest]) (*connect.Response[pb.ReportResponse], error) {
	caller := callerOf(ctx)
	node, _, err := s.Runs.Report(ctx, caller.Worker, agentrun.WorkerReport{ReportRequest: request.Msg})
	if err != nil {
		return nil, err
	}
	return connect.NewResponse(&pb.ReportResponse{State: s.stateOf(ctx, caller.Worker, node.Run), TokenAllowance: agentrun.TokenAllowance(node, s.Ceilings)}), nil
}

func (s service) Watch(ctx context.Context, request *connect.Request[pb.WatchRequest], stream *connect.ServerStream[pb.WatchResponse]) error {
	caller := callerOf(ctx)
	changed, stop := s.Runs.Watch(caller.Run)
	defer stop()
	sent := request.Msg.GetAfterInput()
	if err := s.checkNotAhead(ctx, caller, sent); err != nil {
		return err
	}
	arrivals, stopListening := s.Hub.Arrivals.Listen(caller.run.UID)
	defer stopListening()
	if s.Hub.Drafts.Heard(caller.run.UID) {
		s.Hub.Arrivals.Tell(caller.run.UID, struct{}{})
	}
	// A stream lasts for days, and must not keep the run as it stood at its start.
	caller.run = nil
	var last *pb.RunState
	for {
		run, err := s.Runs.Authorize(ctx, caller.Worker)
		if err != nil {
			return err
		}
		state := s.stateOf(ctx, caller.Worker, run)
		if inbox := run.Status.Ledger.Inbox; inbox.Accepted > sent || differs(state, last) {
			if err := s.send(ctx, stream, run, sent, state); err != nil {
				return err
			}
			sent, last = max(sent, inbox.Accepted), state
		}
		select {
		case <-changed:
		case <-arrivals:
			if err := stream.Send(&pb.WatchResponse{ViewerArrived: true}); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// differs spares a waiting worker the writes that mean nothing to it.
func differs(state, last *pb.RunState) bool {
	return state.GetMode() != last.GetMode() || state.GetTurn() != last.GetTurn() ||
		state.GetTurnInputsThrough() != last.GetTurnInputsThrough() || state.GetDescription() != last.GetDescription()
}

// checkNotAhead finds a transcript that knows more than the run's status. Going
// on would drop new inputs as repeats.
func (s service) checkNotAhead(ctx context.Context, caller *caller, inputs int64) error {
	if inputs <= caller.run.Status.Ledger.Inbox.Accepted {
		return nil
	}
	run, err := s.Runs.Fresh(ctx, caller.Worker)
	if err != nil || inputs <= run.Status.Ledger.Inbox.Accepted {
		return err
	}
	return fmt.Errorf("%w: the transcript holds %d inputs, and the run has had %d: etcd was restored to a time before the store's",
		store.ErrDamaged, inputs, run.Status.Ledger.Inbox.Accepted)
}

// send sends the inputs after a number, and then the state.
func (s service) send(ctx context.Context, stream *connect.ServerStream[pb.WatchResponse], run *v1.AgentRun, after int64, state *pb.RunState) error {
	var inputs []*pb.Input
	if inbox := run.Status.Ledger.Inbox; inbox.Accepted > after {
		var err error
		if inputs, err = s.Store.Inputs(ctx, store.OwnerOf(run), inbox, after); err != nil {
			// The worker takes the turn up without them, or the store's fault would be its own.
			return cmp.Or(stream.Send(&pb.WatchResponse{State: state}), err)
		}
	}
	for ; len(inputs) > inputsPerMessage; inputs = inputs[inputsPerMessage:] {
		if err := stream.Send(&pb.WatchResponse{Inputs: inputs[:inputsPerMessage]}); err != nil {
			return err
		}
	}
	return stream.Send(&pb.WatchResponse{Inputs: inputs, State: state})
}
