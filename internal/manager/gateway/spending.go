package gateway

import (
	"context"

	"connectrpc.com/connect"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) AskBudget(ctx context.Context, request *connect.Request[pb.AskBudgetRequest]) (*connect.Response[pb.AskBudgetResponse], error) {
	hold, err := s.Runs.AskBudget(ctx, callerOf(ctx).Worker, request.Msg.GetUsage())
	if err != nil {
		return nil, err
	}
	response := &pb.AskBudgetResponse{}
	if hold != nil {
		response.Refusal = &pb.TurnEnded_OverBudget{Reason: hold.Reason, Message: hold.Message}
	}
	return connect.NewResponse(response), nil
}

// stateOf tells a worker what to do, and whether to ask before each model call.
func (s service) stateOf(ctx context.Context, worker agentrun.Worker, run *v1.AgentRun) *pb.RunState {
	state := worker.State(run)
	state.Budgeted = agentrun.ModelName(run) != "" && s.Runs.Budgeted(ctx, run.Namespace)
	return state
}
