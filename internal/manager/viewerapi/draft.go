package viewerapi

import (
	"context"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) ViewDrafts(ctx context.Context, request *connect.Request[pb.ViewDraftsRequest], stream *connect.ServerStream[pb.ViewDraftsResponse]) error {
	run, err := s.open(ctx, request.Msg.GetRun(), viewerenv.Transcript)
	if err != nil {
		return err
	}
	drafts, stop := s.Hub.Drafts.Listen(run.UID)
	defer stop()
	s.Hub.Arrivals.Tell(run.UID, struct{}{})
	expired := time.After(signInLifetime)
	for {
		select {
		case draft := <-drafts:
			if err := stream.Send(&pb.ViewDraftsResponse{Draft: draft}); err != nil {
				return err
			}
		case <-expired:
			return connect.NewError(connect.CodeUnavailable, errSignInAgain)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
