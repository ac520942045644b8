package viewer

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// Usage sums up what runs have spent, as far as the caller may list them.
func (c *Client) Usage(ctx context.Context, request *pb.GetUsageRequest) (*pb.GetUsageResponse, error) {
	response, err := agentrunv1connect.NewUsageServiceClient(c, BaseURL).GetUsage(ctx, connect.NewRequest(request))
	if err != nil {
		return nil, Explain(err)
	}
	return response.Msg, nil
}
