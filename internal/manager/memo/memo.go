// Package memo spares the API server questions that it has just answered.
package memo

import (
	"context"
	"crypto/sha256"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

const askTimeout = 10 * time.Second

// Cache remembers answers for a while. Callers that ask the same at once share one request.
// It keeps only a hash of each question, since that may be a credential.
type Cache[Answer any] struct {
	known   *cache.Expiring
	pending singleflight.Group
}

// New returns an empty Cache.
func New[Answer any](clock clock.Clock) *Cache[Answer] {
	return &Cache[Answer]{known: cache.NewExpiringWithClock(clock)}
}

// Get calls ask, which also says how long its answer holds, unless the answer is known.
// An error is not remembered.
func (c *Cache[Answer]) Get(ctx context.Context, question string, ask func(context.Context) (Answer, time.Duration, error)) (Answer, error) {
	if answer, ok := c.Known(question); ok {
		return answer, nil
	}
	shared, err, _ := c.pending.Do(question, func() (any, error) {
		if answer, ok := c.Known(question); ok {
			return answer, nil
		}
		// Other callers wait for this request, so it must outlive the one that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		answer, lifetime, err := ask(ctx)
		if err == nil {
			c.known.Set(digest(question), answer, lifetime)
		}
		return answer, err
	})
	return shared.(Answer), err
}

// Known returns an answer that is remembered.
func (c *Cache[Answer]) Known(question string) (answer Answer, ok bool) {
	known, _ := c.known.Get(digest(question))
	answer, ok = known.(Answer)
	return answer, ok
}

// Forget drops an answer.
func (c *Cache[Answer]) Forget(question string) { c.known.Delete(digest(question)) }

func digest(question string) [sha256.Size]byte { return sha256.Sum256([]byte(question)) }
