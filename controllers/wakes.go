package controllers

import (
	"context"
	"sync"
	"time"
)

const (
	// crowd is how many wakes at once show that they queue. On a large cluster a few are always under way.
	crowd = 4
	// crowdPatience keeps other work going while wakes are stuck.
	crowdPatience = time.Second
)

// wakeWrites are the status writes under way that wake a worker. When many runs wake at once,
// what follows the first wakes would share the manager and the API server with the last.
type wakeWrites struct {
	mu    sync.Mutex
	count int
	// thinned is set while there is a crowd, and closed at its end.
	thinned chan struct{}
}

func (w *wakeWrites) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count++; w.count == crowd {
		w.thinned = make(chan struct{})
	}
}

func (w *wakeWrites) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count == crowd {
		close(w.thinned)
		w.thinned = nil
	}
	w.count--
}

// giveWay is for work that no agent waits for. It returns when there is no crowd of wakes, or after crowdPatience.
func (w *wakeWrites) giveWay(ctx context.Context) {
	w.mu.Lock()
	thinned := w.thinned
	w.mu.Unlock()
	if thinned == nil {
		return
	}
	select {
	case <-thinned:
	case <-ctx.Done():
	case <-time.After(crowdPatience):
	}
}
