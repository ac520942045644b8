package controllers

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentrun.dev/agentrun/test/expect"
)

func TestTakeUpsGoInPairsAndNoneWaitsLongerThanItsPatience(t *testing.T) {
	t.Parallel()
	const s = time.Second
	for _, c := range []struct {
		write time.Duration
		want  []time.Duration
	}{
		{s, []time.Duration{0, 0, s, s, 2 * s}},
		{time.Hour, []time.Duration{0, 0, longestQueueing, longestQueueing, longestQueueing}},
	} {
		synctest.Test(t, func(t *testing.T) {
			queue := newTakeUpQueue()
			// The second round finds what the first has left.
			for range 2 {
				start, waited := time.Now(), make([]time.Duration, len(c.want))
				var all sync.WaitGroup
				for i := range waited {
					all.Go(func() {
						leave := queue.enter(t.Context())
						defer leave()
						waited[i] = time.Since(start)
						time.Sleep(c.write)
					})
				}
				all.Wait()
				expect.Equal(t, "the waits", slices.Sorted(slices.Values(waited)), c.want)
			}
		})
	}
}
