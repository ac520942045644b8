// Package grace lets work finish after whatever it was done for has ended.
package grace

import (
	"context"
	"time"
)

// Outlive returns a context that ends, with cause, some time after ctx does.
func Outlive(ctx context.Context, by time.Duration, cause error) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, func() { cancel(cause) }) })
	return longer, func() {
		stop()
		cancel(nil)
	}
}
