package controllers

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestATakeUpGivesWayToWakesForALimitedTime(t *testing.T) {
	t.Parallel()
	for name, example := range map[string]struct {
		writes []time.Duration
		want   time.Duration
	}{
		"no wake":          {nil, 0},
		"the last of many": {[]time.Duration{time.Millisecond, 300 * time.Millisecond, 20 * time.Millisecond}, 300 * time.Millisecond},
		"a stuck write":    {[]time.Duration{time.Minute}, takeUpPatience},
	} {
		synctest.Test(t, func(t *testing.T) {
			var wakes wakeWrites
			// The second round finds what the first has left.
			for range 2 {
				start := time.Now()
				for _, took := range example.writes {
					wakes.begin()
					time.AfterFunc(took, wakes.end)
				}
				if wakes.giveWay(t.Context()); time.Since(start) != example.want {
					t.Errorf("%s: it waited %v, want %v", name, time.Since(start), example.want)
				}
				time.Sleep(time.Hour)
			}
		})
	}
}
