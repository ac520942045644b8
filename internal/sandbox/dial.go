package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"syscall"
	"time"
)

// ErrWorkerGone says that the worker had exited before this container started.
var ErrWorkerGone = errors.New("the worker has exited: its log is that of the container \"worker\"")

// Dial connects to the worker, whose container may start after this one.
func Dial(ctx context.Context, socket string) (net.Conn, error) {
	for pause := time.Millisecond; ; pause = min(pause+pause/4, time.Second) {
		conn, err := net.Dial("unix", socket)
		if errors.Is(err, syscall.ECONNREFUSED) {
			// The worker gives the socket its name only once it listens, and never removes it.
			return nil, ErrWorkerGone
		} else if !errors.Is(err, fs.ErrNotExist) {
			return conn, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
