package grace

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheGraceCountsFromTheEndOfWhatItOutlives(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start, over := time.Now(), errors.New("over")
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		longer, cancel := Outlive(ctx, time.Minute, over)
		defer cancel()
		if <-longer.Done(); time.Since(start) != time.Hour+time.Minute || !errors.Is(context.Cause(longer), over) {
			t.Errorf("it ended after %v with %v", time.Since(start), context.Cause(longer))
		}
	})
}
