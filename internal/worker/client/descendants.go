package client

import (
	"context"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// IsDescendant reports whether the named run is below this one in its tree.
func (c *Client) IsDescendant(ctx context.Context, runName string) (bool, error) {
	response, err := call(ctx, c, "looking for a descendant", c.rpc.IsDescendant, &pb.IsDescendantRequest{RunName: runName})
	return response.GetDescendant(), err
}
