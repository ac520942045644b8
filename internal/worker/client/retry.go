package client

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/cenkalti/backoff/v5"
)

const (
	firstRetry   = 25 * time.Millisecond
	longestRetry = 5 * time.Second
	// firstReconnect is longer, since a gateway that stops ends every worker's stream at once.
	firstReconnect = 500 * time.Millisecond
	// attemptTimeout frees a call from a gateway that answers pings but is stuck.
	attemptTimeout = time.Minute
	// logEvery keeps a long outage from filling the log.
	logEvery = time.Minute
)

var errStreamEnded = errors.New("the gateway ended the stream")

var finalCodes = []connect.Code{
	connect.CodePermissionDenied, connect.CodeInvalidArgument, connect.CodeFailedPrecondition,
	connect.CodeResourceExhausted, connect.CodeNotFound, connect.CodeDataLoss, connect.CodeAlreadyExists,
}

// Refusal returns the gateway's final answer within err, or nil if there is none.
// The same codes from a proxy or the transport say nothing about the run.
func Refusal(err error) *connect.Error {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok || !connect.IsWireError(refusal) || !slices.Contains(finalCodes, refusal.Code()) {
		return nil
	}
	return refusal
}

// Refused reports whether the gateway refused a call with the given code.
func Refused(err error, code connect.Code) bool {
	refusal := Refusal(err)
	return refusal != nil && refusal.Code() == code
}

// attempts are the tries at one call.
type attempts struct {
	client  *Client
	what    string
	began   time.Time
	backOff *backoff.ExponentialBackOff
	logged  time.Time
	lastErr atomic.Pointer[error]
}

func (c *Client) newAttempts(what string) *attempts {
	return &attempts{client: c, what: what, began: time.Now(), backOff: &backoff.ExponentialBackOff{
		InitialInterval:     firstRetry,
		MaxInterval:         longestRetry,
		Multiplier:          2,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}}
}

// reset starts the back-off anew, once a stream has proved to work.
func (a *attempts) reset() {
	a.backOff.InitialInterval = firstReconnect
	a.backOff.Reset()
}

func (a *attempts) run(ctx context.Context, attempt func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		if Refusal(err) != nil {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(a.backOff), backoff.WithMaxElapsedTime(0), backoff.WithNotify(a.failed))
	return err
}

func (a *attempts) failed(err error, _ time.Duration) {
	a.lastErr.Store(&err)
	if time.Since(a.logged) >= logEvery {
		a.logged = time.Now()
		a.client.log.Printf("%s failed, and will be tried again: %v", a.what, err)
	}
}

type unary[Request, Response any] func(context.Context, *connect.Request[Request]) (*connect.Response[Response], error)

func (rpc unary[Request, Response]) attempt(ctx context.Context, request *Request) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	response, err := rpc(ctx, connect.NewRequest(request))
	if err != nil {
		return nil, err
	}
	return response.Msg, nil
}

func call[Request, Response any](
	ctx context.Context, c *Client, what string, rpc unary[Request, Response], request *Request,
) (response *Response, err error) {
	err = c.newAttempts(what).run(ctx, func() (err error) {
		response, err = rpc.attempt(ctx, request)
		return err
	})
	return response, err
}
