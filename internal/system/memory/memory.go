// Package memory fits a process's use of memory to its container, and to its load.
package memory

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// LeaveHeadroom lowers a GOMEMLIMIT that is the container's whole limit, since
// the container is also charged for its sockets.
func LeaveHeadroom() {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		debug.SetMemoryLimit(limit / 10 * 9)
	}
}

const (
	// startUpPerRun is how long a new manager needs all its CPU, to take the workers back.
	startUpPerRun = 3 * time.Millisecond
	// largeHeap takes so long to walk that each collection holds wakes up.
	largeHeap = 256 << 20
)

// PaceCollection fits the garbage collector to the heap until ctx ends, unless GOGC is set.
// It is for a manager that has just read so many runs.
func PaceCollection(ctx context.Context, runs int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	for next := time.Duration(runs) * startUpPerRun; ; next = lookEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
			debug.SetGCPercent(gcPercent(read("/gc/heap/live:bytes")))
		}
	}
}

// gcPercent lets a third as much garbage pile up in a small heap as Go would. What a burst
// leaves behind lies scattered among that garbage, and keeps its pages from being given back.
func gcPercent(live uint64) int {
	if live < largeHeap {
		return 33
	}
	return 100
}

const (
	lookEvery = 5 * time.Second
	// quietBytes is the most that a manager with nothing to do allocates between two looks.
	quietBytes = 512 << 10
	// worthBytes of garbage pay for a release, with a quarter of the heap that it has to walk.
	worthBytes = 2 << 20
)

// ReleaseWhenQuiet gives back what a burst of work has left, until ctx ends. Go would
// keep as much again as is in use, and runs spend most of their time waiting. Measured
// without this, a manager that rests at 25 MiB still held 136 a minute after one large report.
func ReleaseWhenQuiet(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var seen usage
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if seen.callsForRelease(read("/gc/heap/allocs:bytes"), read("/gc/heap/live:bytes")) {
			// It takes two collections to empty a sync.Pool.
			runtime.GC()
			debug.FreeOSMemory()
		}
	}
}

// usage holds how many bytes had been allocated at two instants.
type usage struct{ lastLook, lastRelease uint64 }

func (u *usage) callsForRelease(allocated, live uint64) bool {
	release := allocated-u.lastLook < quietBytes && allocated-u.lastRelease > worthBytes+live/4
	if u.lastLook = allocated; release {
		u.lastRelease = allocated
	}
	return release
}

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
