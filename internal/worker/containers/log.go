package containers

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

const (
	// maxQueuedBytes bounds the log that waits for a container that is slow, or has not started.
	maxQueuedBytes = 4 << 20
	// flushPatience is how long the container has to take the end of the log.
	flushPatience = 2 * time.Second
	gapNote       = "[lines are missing here; the container \"worker\" has the whole log]\n"
)

// Log repeats the worker's log in the agent's container, where plain kubectl logs
// looks. It never blocks, since that container must not be able to hold the worker up.
type Log struct {
	container *Listener
	sent      chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	queue   bytes.Buffer
	// dropping is set from the first write that does not fit, until the queue is empty.
	dropping, closed bool
}

// NewLog returns a Log for a container. Close it before the container.
func NewLog(container *Listener) *Log {
	l := &Log{container: container, sent: make(chan struct{})}
	l.changed = sync.NewCond(&l.mu)
	go func() {
		defer close(l.sent)
		if peer, err := container.Await(context.Background()); err == nil {
			// The worker learns by other calls that the container is gone.
			_, _ = sandboxapi.Log.Stream(context.Background(), peer, sandboxapi.None{}, sandboxapi.Streams{In: (*logReader)(l)})
		}
	}()
	return l
}

// Write never fails.
func (l *Log) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.dropping:
	case l.queue.Len()+len(text) > maxQueuedBytes:
		l.dropping = true
		l.queue.WriteString(gapNote)
	default:
		l.queue.Write(text)
	}
	l.changed.Signal()
	return len(text), nil
}

// Close waits a while for the container to take the rest, if it has started.
func (l *Log) Close() {
	l.mu.Lock()
	l.closed = true
	l.changed.Signal()
	l.mu.Unlock()
	select {
	case <-l.container.accepted:
	default:
		return
	}
	select {
	case <-l.sent:
	case <-time.After(flushPatience):
	}
}

type logReader Log

func (l *logReader) Read(to []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.queue.Len() == 0 {
		if l.closed {
			return 0, io.EOF
		}
		// A waiting worker keeps no room for a burst that is over.
		l.queue, l.dropping = bytes.Buffer{}, false
		l.changed.Wait()
	}
	return l.queue.Read(to)
}
