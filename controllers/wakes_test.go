package controllers

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOtherWorkGivesWayToACrowdOfWakesForALimitedTime(t *testing.T) {
	t.Parallel()
	stuck := slices.Repeat([]time.Duration{time.Minute}, crowd-1)
	for name, example := range map[string]struct {
		writes []time.Duration
		want   time.Duration
	}{
		"no wake":                  {nil, 0},
		"a few, however long":      {stuck, 0},
		"a crowd, until it thins":  {append([]time.Duration{time.Millisecond, 300 * time.Millisecond, 20 * time.Millisecond}, stuck...), 300 * time.Millisecond},
		"a crowd that never thins": {append([]time.Duration{time.Minute}, stuck...), crowdPatience},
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
