package controllers

import (
	"context"
	"sync"
	"time"
)

// takeUpPatience is far below the time that a worker has to take up a turn.
const takeUpPatience = time.Second

// wakeWrites are the status writes under way that wake a worker. When many runs wake at once,
// the first workers' take-ups would share the API server with the wakes of the last.
type wakeWrites struct {
	mu    sync.Mutex
	count int
	// done is closed when count falls to 0.
	done chan struct{}
}

func (w *wakeWrites) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count++; w.count == 1 {
		w.done = make(chan struct{})
	}
}

func (w *wakeWrites) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count--; w.count == 0 {
		close(w.done)
		w.done = nil
	}
}

// giveWay returns when no wake is being written, or after takeUpPatience.
func (w *wakeWrites) giveWay(ctx context.Context) {
	w.mu.Lock()
	done := w.done
	w.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(takeUpPatience):
	}
}
