package gateway

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) ShowDraft(ctx context.Context, request *connect.Request[pb.ShowDraftRequest]) (*connect.Response[pb.ShowDraftResponse], error) {
	if proto.Size(request.Msg) > 2*workerenv.MaxDraftBytes {
		return nil, connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("a draft holds at most %d bytes", workerenv.MaxDraftBytes))
	}
	run := callerOf(ctx).run.UID
	s.Hub.Drafts.Tell(run, request.Msg.GetDraft())
	return connect.NewResponse(&pb.ShowDraftResponse{Viewed: s.Hub.Drafts.Heard(run)}), nil
}
