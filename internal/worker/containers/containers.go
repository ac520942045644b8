// Package containers connects a worker to the other containers of its pod.
package containers

import (
	"context"
	"errors"
	"net"
	"os"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

// Listener waits for one container's sandbox.
type Listener struct {
	listener *net.UnixListener
	// accepted closes once peer or err is set.
	accepted chan struct{}
	peer     *sandboxapi.Peer
	err      error
}

// Listen takes the first connection to socket, and no other. That one is the sandbox's,
// since nothing of the agent's runs before the worker asks the sandbox for it.
func Listen(socket string) (*Listener, error) {
	// Under its own name the socket must not refuse a connection while the worker lives.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket + ".new"})
	if err != nil {
		return nil, err
	}
	if err := os.Rename(socket+".new", socket); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	l := &Listener{listener: listener, accepted: make(chan struct{})}
	go func() {
		defer close(l.accepted)
		defer listener.Close()
		var conn net.Conn
		if conn, l.err = listener.Accept(); l.err == nil {
			l.peer = sandboxapi.Open(conn)
		}
	}()
	return l, nil
}

// Await returns the sandbox once its container has started.
func (l *Listener) Await(ctx context.Context) (*sandboxapi.Peer, error) {
	select {
	case <-l.accepted:
		return l.peer, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Close hangs up, which ends the container.
func (l *Listener) Close() {
	_ = l.listener.Close()
	if <-l.accepted; l.peer != nil {
		l.peer.Close()
	}
}
