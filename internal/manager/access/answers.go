package access

import (
	"context"
	"crypto/sha256"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
)

const (
	// answerLifetime is how long a withdrawn right or token may still work.
	answerLifetime = 10 * time.Second
	reviewTimeout  = 10 * time.Second
)

var reviewBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 3}

// answers remembers what the API server said, so that a page of streams costs one review.
type answers[Answer any] struct {
	known   *cache.Expiring
	pending singleflight.Group
}

func newAnswers[Answer any](clock clock.Clock) *answers[Answer] {
	return &answers[Answer]{known: cache.NewExpiringWithClock(clock)}
}

// get calls ask unless the answer is known. A failure is not remembered.
func (a *answers[Answer]) get(ctx context.Context, question string, ask func(context.Context) (Answer, error)) (Answer, error) {
	// The question may be a token, which is not to be kept.
	digest := sha256.Sum256([]byte(question))
	shared, err, _ := a.pending.Do(question, func() (any, error) {
		if answer, ok := a.known.Get(digest); ok {
			return answer, nil
		}
		// Other calls wait for this one, so it must outlive its caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		var answer Answer
		err := retry.OnError(reviewBackoff, isPassing, func() (err error) {
			answer, err = ask(ctx)
			return err
		})
		if err == nil {
			a.known.Set(digest, answer, answerLifetime)
		}
		return answer, err
	})
	return shared.(Answer), err
}

func isPassing(err error) bool {
	return utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err)
}
