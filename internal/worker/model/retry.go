package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	maxRetryInterval = 30 * time.Second
	// retryBudget counts from the first failure, since one attempt may take longer.
	retryBudget = 15 * time.Minute
	// maxWasted bounds the attempts that the provider may bill for one answer.
	maxWasted = 5
)

// Retry calls Complete until the model is no longer Unavailable, or has been so
// for too long or at too high a cost. Before each pause, it tells report why.
func Retry(ctx context.Context, client Client, request Request, report func(activity string)) (*pb.ModelResponse, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxRetryInterval
	var deadline time.Time
	wasted, count := 0, request.Wasted
	request.Wasted = func(usage *pb.Usage) {
		if wasted++; count != nil {
			count(usage)
		}
	}
	for attempt := 1; ; attempt++ {
		answer, err := client.Complete(ctx, request)
		failure, ok := errors.AsType[*Error](err)
		if !ok || failure.Kind != Unavailable {
			return answer, err
		}
		if wasted >= maxWasted {
			return nil, &Error{Kind: Unavailable, Message: fmt.Sprintf("%d answers in a row broke off: %s", wasted, failure)}
		}
		if attempt == 1 {
			deadline = time.Now().Add(retryBudget)
			defer report("")
		}
		pause := max(pauses.NextBackOff(), failure.RetryAfter)
		if time.Until(deadline) < pause {
			return nil, fmt.Errorf("gave up after attempt %d, with the next due in %s: %w", attempt, pause.Round(time.Second), failure)
		}
		report(fmt.Sprintf("retrying the model after attempt %d, in %s: %s", attempt, pause.Round(100*time.Millisecond), failure))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
