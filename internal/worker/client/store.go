package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// ReadTranscript passes on the stored segments after a number, each once.
func (c *Client) ReadTranscript(ctx context.Context, afterSegment int64, receive func(*pb.Segment)) error {
	return c.useStore(ctx, "reading the transcript", func() error {
		stream, err := c.rpc.ReadTranscript(ctx, connect.NewRequest(&pb.ReadTranscriptRequest{AfterSegment: afterSegment}))
		if err != nil {
			return err
		}
		return each(stream, func(response *pb.ReadTranscriptResponse) error {
			afterSegment++
			receive(response.GetSegment())
			return nil
		})
	})
}

// Append stores an encoded segment under its number.
func (c *Client) Append(ctx context.Context, number int64, segment []byte) error {
	rpc := unary[pb.AppendRequest, pb.AppendResponse](c.rpc.Append)
	return c.useStore(ctx, "storing the transcript", func() error {
		_, err := rpc.attempt(ctx, &pb.AppendRequest{Number: number, Segment: segment})
		return err
	})
}

// storeCalls are the calls to the store that are under way, oldest first.
type storeCalls struct {
	mu    sync.Mutex
	calls []*attempts
}

func (s *storeCalls) add(call *attempts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.calls, call) {
		s.calls = append(s.calls, call)
	}
}

func (s *storeCalls) remove(call *attempts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = slices.DeleteFunc(s.calls, func(other *attempts) bool { return other == call })
}

func (c *Client) useStore(ctx context.Context, what string, attempt func() error) error {
	call := c.newAttempts(what)
	c.store.add(call)
	defer c.store.remove(call)
	return call.run(ctx, attempt)
}

// StoreTrouble describes a call to the store that has been under way for at
// least the given time. It is empty if there is none.
func (c *Client) StoreTrouble(lasting time.Duration) string {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	if len(c.store.calls) == 0 || time.Since(c.store.calls[0].began) < lasting {
		return ""
	}
	call := c.store.calls[0]
	if err := call.lastErr.Load(); err != nil {
		return fmt.Sprintf("%s, which keeps failing: %v", call.what, *err)
	}
	return call.what
}

// StoreFault says why a call to the store has been failing for at least the given time, or is nil.
func (c *Client) StoreFault(lasting time.Duration) *pb.StoreTrouble {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	for _, call := range c.store.calls {
		last := call.lastErr.Load()
		if last == nil || time.Since(call.began) < lasting {
			continue
		}
		// Any other error is the way to the gateway's fault, and a report would not get there either.
		if answer, ok := errors.AsType[*connect.Error](*last); ok && connect.IsWireError(answer) {
			return &pb.StoreTrouble{Message: call.what + ": " + answer.Message(), Full: slices.ContainsFunc(answer.Details(), saysFull)}
		}
	}
	return nil
}

func saysFull(detail *connect.ErrorDetail) bool {
	value, _ := detail.Value()
	trouble, _ := value.(*pb.StoreTrouble)
	return trouble.GetFull()
}
