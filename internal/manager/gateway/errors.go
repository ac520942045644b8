package gateway

import (
	"context"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/agentrun"
)

// refuse turns down a call for good, with words for the agent.
func refuse(err error) error { return connect.NewError(connect.CodeFailedPrecondition, err) }

// confirmRefusal repeats a call that is refused, on the run as the API server has
// it: the worker's last call may have gone to another replica.
func (s service) confirmRefusal(ctx context.Context, worker agentrun.Worker, call func() error) error {
	if err := call(); connect.CodeOf(err) != connect.CodeFailedPrecondition {
		return err
	}
	if _, err := s.Runs.Fresh(ctx, worker); err != nil {
		return err
	}
	return call()
}
