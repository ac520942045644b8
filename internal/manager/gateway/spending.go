package gateway

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

func (service) AskBudget(ctx context.Context, request *connect.Request[pb.AskBudgetRequest]) (*connect.Response[pb.AskBudgetResponse], error) {
	return agentrunv1connect.UnimplementedWorkerServiceHandler{}.AskBudget(ctx, request)
}
