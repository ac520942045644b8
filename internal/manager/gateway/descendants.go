package gateway

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// IsDescendant goes by the tree, and not by names: the run fix-2 need not be a child of fix.
func (s service) IsDescendant(ctx context.Context, request *connect.Request[pb.IsDescendantRequest]) (*connect.Response[pb.IsDescendantResponse], error) {
	node, err := s.Runs.Family(ctx, callerOf(ctx).Worker)
	if err != nil {
		return nil, err
	}
	name := request.Msg.GetRunName()
	return connect.NewResponse(&pb.IsDescendantResponse{Descendant: name != node.Run.Name && node.Find(name) != nil}), nil
}
