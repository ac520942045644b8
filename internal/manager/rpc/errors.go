// Package rpc holds what the manager's Connect services have in common: the codes
// of their errors, and the bounds on what they decode.
package rpc

import (
	"context"
	"errors"

	"connectrpc.com/connect"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// WithCode gives an error the code that tells a caller what to do about it.
func WithCode(ctx context.Context, err error) error {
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
	case errors.Is(err, store.ErrWrongContent):
		return connect.NewError(connect.CodeInvalidArgument, err)
	case errors.Is(err, store.ErrFull):
		full := connect.NewError(connect.CodeUnavailable, errors.New(store.Cause(err)))
		if detail, err := connect.NewErrorDetail(&pb.StoreTrouble{Full: true}); err == nil {
			full.AddDetail(detail)
		}
		return full
	case errors.Is(err, store.ErrDamaged):
		log.FromContext(ctx).Error(err, "A run's stored data is damaged")
		return connect.NewError(connect.CodeDataLoss, err)
	case ctx.Err() == nil:
		log.FromContext(ctx).Error(err, "A call failed, and may be repeated")
	}
	return connect.NewError(connect.CodeUnavailable, errors.New(store.Cause(err)))
}

// ErrorCodes is an interceptor that applies WithCode to every procedure.
type ErrorCodes struct{}

// WrapUnary implements connect.Interceptor.
func (ErrorCodes) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		return response, WithCode(ctx, err)
	}
}

// WrapStreamingHandler implements connect.Interceptor.
func (ErrorCodes) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return WithCode(ctx, next(ctx, conn))
	}
}

// WrapStreamingClient implements connect.Interceptor.
func (ErrorCodes) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
