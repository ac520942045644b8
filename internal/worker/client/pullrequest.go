package client

import (
	"context"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// GetForge says what is known of the run's work in one of its repositories.
func (c *Client) GetForge(ctx context.Context, repository string) (*pb.GetForgeResponse, error) {
	return call(ctx, c, "asking about the repository's forge", c.pulls.GetForge, &pb.GetForgeRequest{Repository: repository})
}

// RecordPullRequest puts a pull request into the run's status, and reports whether a trigger follows it.
func (c *Client) RecordPullRequest(ctx context.Context, repository string, pull *pb.PullRequest) (followed bool, err error) {
	response, err := call(ctx, c, "recording the pull request", c.pulls.RecordPullRequest, &pb.RecordPullRequestRequest{Repository: repository, PullRequest: pull})
	return response.GetFollowed(), err
}
