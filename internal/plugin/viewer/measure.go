package viewer

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// MeasureStore returns how much of the store a namespace holds.
func (c *Client) MeasureStore(ctx context.Context, namespace string) (*pb.MeasureStoreResponse, error) {
	response, err := viewerService(c).MeasureStore(ctx, connect.NewRequest(&pb.MeasureStoreRequest{Namespace: namespace}))
	if err != nil {
		return nil, Explain(err)
	}
	return response.Msg, nil
}
