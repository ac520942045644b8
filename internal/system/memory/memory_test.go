package memory

import (
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryIsReleasedOnceAfterEachBurst(t *testing.T) {
	const burst, trickle = 10 << 20, 10 << 10
	for name, test := range map[string]struct {
		live    uint64
		between []uint64
		want    []int
	}{
		"not while the work goes on":        {0, []uint64{burst, burst, burst}, nil},
		"at the first quiet look after it":  {0, []uint64{burst, burst, trickle, trickle, trickle}, []int{2}},
		"again after the next burst":        {0, []uint64{burst, trickle, burst, trickle}, []int{1, 3}},
		"when a trickle has added up":       {0, slices.Repeat([]uint64{quietBytes - 1}, 6), []int{4}},
		"not for little in a large heap":    {1 << 30, []uint64{burst, trickle}, nil},
		"never in a manager that lies idle": {0, slices.Repeat([]uint64{0}, 6), nil},
	} {
		var (
			seen     usage
			total    uint64
			released []int
		)
		for look, bytes := range test.between {
			if total += bytes; seen.callsForRelease(total, test.live) {
				released = append(released, look)
			}
		}
		if !slices.Equal(released, test.want) {
			t.Errorf("%s: released at looks %v, want %v", name, released, test.want)
		}
	}
}

func TestHeadroomIsLeftOnlyUnderALimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for limit, want := range map[int64]int64{10 << 30: 9 << 30, math.MaxInt64: math.MaxInt64} {
		debug.SetMemoryLimit(limit)
		if LeaveHeadroom(); debug.SetMemoryLimit(-1) != want {
			t.Errorf("the limit %d became %d, want %d", limit, debug.SetMemoryLimit(-1), want)
		}
	}
}

func TestGarbageIsCollectedSoonerUnlessTheUserHasChosen(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for chosen, want := range map[string]int{"": 33, "100": 100} {
		t.Setenv("GOGC", chosen)
		synctest.Test(t, func(t *testing.T) {
			go PaceCollection(t.Context(), 1000)
			time.Sleep(time.Minute)
		})
		if got := debug.SetGCPercent(100); got != want {
			t.Errorf("with GOGC=%q the percentage is %d, want %d", chosen, got, want)
		}
	}
}

func TestALargeHeapIsCollectedAtGosOwnPace(t *testing.T) {
	if got := gcPercent(500 << 20); got != 100 {
		t.Errorf("the percentage is %d", got)
	}
}
