// Package live passes news between the workers and the viewers of one replica. It
// keeps nothing, and never waits: a slow listener gets only the latest.
package live

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Hub holds every kind of news. Its zero value is ready.
type Hub struct {
	// Drafts go from a worker to its viewers.
	Drafts Topic[*pb.Draft]
	// Appends tell viewers that a segment was stored.
	Appends Topic[struct{}]
	// Arrivals tell a worker that someone has begun to listen to Drafts.
	Arrivals Topic[struct{}]
}

// Topic is one kind of news, by run.
type Topic[T any] struct {
	mu        sync.Mutex
	listeners map[types.UID]sets.Set[chan T]
}

// Listen receives a run's news until stop is called.
func (t *Topic[T]) Listen(run types.UID) (news <-chan T, stop func()) {
	listener := make(chan T, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[types.UID]sets.Set[chan T]{}
	}
	if t.listeners[run] == nil {
		t.listeners[run] = sets.New[chan T]()
	}
	t.listeners[run].Insert(listener)
	return listener, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.listeners[run].Delete(listener).Len() == 0 {
			delete(t.listeners, run)
		}
	}
}

// Heard reports whether anyone listens for a run.
func (t *Topic[T]) Heard(run types.UID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.listeners[run]) > 0
}

// Tell gives a run's listeners news, in place of any that they have not taken.
func (t *Topic[T]) Tell(run types.UID, news T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for listener := range t.listeners[run] {
		select {
		case <-listener:
		default:
		}
		listener <- news
	}
}
