package gateway

import (
	"context"
	"errors"

	"connectrpc.com/connect"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

// withCode gives an error the code that tells a worker what to do about it.
func withCode(ctx context.Context, err error) error {
	var coded *connect.Error
	switch {
	case err == nil, errors.As(err, &coded):
		return err
	case errors.Is(err, agentrun.ErrNotCurrent):
		return connect.NewError(connect.CodePermissionDenied, err)
	case errors.Is(err, store.ErrSegmentTaken):
		return connect.NewError(connect.CodeAlreadyExists, err)
	case errors.Is(err, store.ErrOverLimit):
		return connect.NewError(connect.CodeResourceExhausted, err)
	case errors.Is(err, store.ErrDamaged):
		log.FromContext(ctx).Error(err, "A run's stored data is damaged")
		return connect.NewError(connect.CodeDataLoss, err)
	case ctx.Err() == nil:
		log.FromContext(ctx).Error(err, "A worker's call failed, and will be repeated")
	}
	return connect.NewError(connect.CodeUnavailable, errors.New(store.Cause(err)))
}

// errorCodes applies withCode to every procedure.
type errorCodes struct{}

func (errorCodes) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		return response, withCode(ctx, err)
	}
}

func (errorCodes) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return withCode(ctx, next(ctx, conn))
	}
}

func (errorCodes) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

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
