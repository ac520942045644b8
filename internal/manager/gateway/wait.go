package gateway

import (
	"cmp"
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) PrepareWait(ctx context.Context, request *connect.Request[pb.PrepareWaitRequest]) (*connect.Response[pb.PrepareWaitResponse], error) {
	worker, wait := callerOf(ctx).Worker, cmp.Or(request.Msg.GetWait(), &pb.WaitForEvents{})
	check := func() error {
		node, err := s.Runs.Family(ctx, worker)
		if err != nil {
			return err
		}
		if err := agentrun.CheckWait(node, wait, request.Msg.GetInputsThrough()); err != nil {
			return refuse(err)
		}
		return nil
	}
	if err := s.confirmRefusal(ctx, worker, check); err != nil {
		return nil, err
	}
	call := &pb.ToolCall{Use: request.Msg.GetUse(), Variant: &pb.ToolCall_WaitForEvents{WaitForEvents: wait}}
	if !s.WaitsArePhases() {
		payload, err := proto.Marshal(wait)
		if err != nil {
			return nil, err
		}
		call.Variant = &pb.ToolCall_Server{Server: &pb.ServerCall{Payload: payload}}
	}
	return connect.NewResponse(&pb.PrepareWaitResponse{Call: call}), nil
}
