package client

import (
	"context"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// AskBudget returns why the run, with these totals, may not call its model, or nil if it may.
func (c *Client) AskBudget(ctx context.Context, used *pb.Usage) (*pb.TurnEnded_OverBudget, error) {
	response, err := call(ctx, c, "asking the namespace's budget", c.rpc.AskBudget, &pb.AskBudgetRequest{Usage: used})
	return response.GetRefusal(), err
}
