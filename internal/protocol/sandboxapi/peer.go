package sandboxapi

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// maxCalls bounds the calls that are open at once, and so the memory that the other side can take.
	maxCalls = 128
	// A sandbox that leaves a ping unanswered for pingPatience is frozen, and counts as gone.
	pingEvery    = 20 * time.Second
	pingPatience = 45 * time.Second
)

// ErrGone says that the other side has stopped, or has broken the protocol.
var ErrGone = errors.New("the connection between the worker and the agent's container has ended")

// Peer is one end of the connection. Either end may call the other, and each call has a stream of its own.
type Peer struct {
	session *yamux.Session
	// done closes once the connection has ended and every handler has returned.
	done     chan struct{}
	failures failures

	mu       sync.Mutex
	handlers map[string]handler
	// cancels end the calls that are being handled, by stream.
	cancels map[uint32]context.CancelFunc
}

// Open returns the worker's end of a connection.
func Open(conn net.Conn) *Peer {
	p := newPeer(conn, yamux.Client, true)
	go p.serve()
	return p
}

// Serve is the sandbox's end of a connection, and returns when that has ended.
// It calls register first, to set the handlers.
func Serve(conn net.Conn, register func(*Peer)) {
	p := newPeer(conn, yamux.Server, false)
	register(p)
	p.serve()
}

func newPeer(conn net.Conn, begin func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), pings bool) *Peer {
	config := yamux.DefaultConfig()
	config.AcceptBacklog, config.LogOutput = maxCalls, io.Discard
	config.EnableKeepAlive, config.KeepAliveInterval, config.ConnectionWriteTimeout = pings, pingEvery, pingPatience
	// A call closes its side once it has sent its input, and may then wait for hours.
	config.StreamCloseTimeout = 0
	session, err := begin(conn, config)
	if err != nil {
		panic(err) // Only a mistake in the configuration above gets here.
	}
	p := &Peer{session: session, done: make(chan struct{}), handlers: map[string]handler{}, cancels: map[uint32]context.CancelFunc{}}
	cancelCall.Handle(p, func(_ context.Context, stream uint32) (None, error) {
		p.cancel(stream)
		return None{}, nil
	})
	return p
}

// Gone closes when the connection has ended.
func (p *Peer) Gone() <-chan struct{} { return p.session.CloseChan() }

// Close ends the connection, and returns once this side's handlers have.
func (p *Peer) Close() {
	_ = p.session.Close()
	<-p.done
}

func (p *Peer) serve() {
	defer close(p.done)
	var handling sync.WaitGroup
	defer handling.Wait()
	ctx, cancelAll := context.WithCancel(context.Background())
	defer cancelAll()
	defer p.session.Close()
	for {
		stream, err := p.session.AcceptStream()
		if err != nil || p.session.NumStreams() > maxCalls {
			return
		}
		// Streams are accepted in order, so a call is known here before the call that cancels it.
		ctx, cancel := context.WithCancel(ctx)
		p.mu.Lock()
		p.cancels[stream.StreamID()] = cancel
		p.mu.Unlock()
		handling.Go(func() {
			defer p.cancel(stream.StreamID())
			p.answer(ctx, stream)
		})
	}
}

func (p *Peer) cancel(stream uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel, ok := p.cancels[stream]; ok {
		cancel()
		delete(p.cancels, stream)
	}
}
