package sandboxapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
)

func connect(t *testing.T, register func(worker *Peer)) *Peer {
	near, far := net.Pipe()
	go Serve(far, register)
	sandbox := Open(near)
	t.Cleanup(sandbox.Close)
	return sandbox
}

func TestTheWorkerGetsItsOwnErrorBackThroughTheSandbox(t *testing.T) {
	errFull := errors.New("the store is full")
	sandbox := connect(t, func(worker *Peer) {
		Checkpoint.Handle(worker, func(ctx context.Context, _ None) (Stored, error) {
			_, err := PutBlob.Call(ctx, worker, 0)
			return Stored{}, Final("TooLarge", fmt.Errorf("saving: %w", err))
		})
	})
	PutBlob.Handle(sandbox, func(context.Context, int64) (string, error) { return "", errFull })
	_, err := Checkpoint.Call(t.Context(), sandbox, None{})
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Reason != "TooLarge" || !errors.Is(err, errFull) {
		t.Errorf("got %#v", err)
	}
}

func TestACancelledCallReturnsOnceTheOtherSideHasStoppedThoughItsInputIsUnread(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	sandbox := connect(t, func(worker *Peer) {
		Log.Handle(worker, func(ctx context.Context, _ None) (None, error) {
			defer close(stopped)
			cancel()
			<-ctx.Done()
			return None{}, ctx.Err()
		})
	})
	_, err := Log.Stream(ctx, sandbox, None{}, Streams{In: strings.NewReader(strings.Repeat("x", 4<<20))})
	select {
	case <-stopped:
	default:
		t.Error("the call returned while the other side was at work")
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
