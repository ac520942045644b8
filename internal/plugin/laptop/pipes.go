//go:build unix

package laptop

import (
	"context"
	"net"
	"net/http"

	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// serve returns a client of the run's gateway. It opens no socket, through which
// another program could read or forge the transcript.
func serve(run *run) (client *http.Client, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	listener := pipes{ctx: ctx, cancel: cancel, connections: make(chan net.Conn)}
	_, handler := agentrunv1connect.NewWorkerServiceHandler(gateway{run: run})
	server := &http.Server{Handler: handler}
	// It ends only by being closed.
	go func() { _ = server.Serve(listener) }()
	return &http.Client{Transport: &http.Transport{DialContext: listener.dial}}, func() { _ = server.Close() }
}

// pipes is a net.Listener within this process.
type pipes struct {
	ctx         context.Context
	cancel      context.CancelFunc
	connections chan net.Conn
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.connections <- far:
		return near, nil
	case <-p.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case connection := <-p.connections:
		return connection, nil
	case <-p.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error {
	p.cancel()
	return nil
}

func (pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
