package client

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// FindPrepared asks whether another run has done a step of set-up already, or is doing it.
func (c *Client) FindPrepared(ctx context.Context, request *pb.FindPreparedRequest) (found *pb.FindPreparedResponse, err error) {
	rpc := unary[pb.FindPreparedRequest, pb.FindPreparedResponse](c.rpc.FindPrepared)
	err = c.useStore(ctx, "looking for a prepared workspace", func() (err error) {
		found, err = rpc.attempt(ctx, request)
		return err
	})
	return found, err
}

// SharePrepared gives other runs the outcome of a step. It has no timeout, since it copies all of that.
func (c *Client) SharePrepared(ctx context.Context, request *pb.SharePreparedRequest) error {
	return c.useStore(ctx, "sharing the prepared workspace", func() error {
		_, err := c.rpc.SharePrepared(ctx, connect.NewRequest(request))
		return err
	})
}
