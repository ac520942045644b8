package gateway_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

type unreadableBucket struct{ store.Bucket }

func (unreadableBucket) Open(context.Context, string) (io.ReadCloser, error) {
	return nil, errors.New("the bucket is down")
}

// stoppingLog ends a call once it has logged a failed attempt.
type stoppingLog context.CancelFunc

func (stop stoppingLog) Write(line []byte) (int, error) {
	stop()
	return len(line), nil
}

func TestAWorkerBlamesTheStoreForAnyInputThatItCannotGet(t *testing.T) {
	t.Parallel()
	for input, after := range map[string]int64{"that began the turn": 0, "that came in mid-turn": 1} {
		b := newBench(t, memcluster.New(t))
		p := b.start("p", v1.AgentRunSpec{Prompt: "go"})
		// It is too long for status to carry.
		b.Tell("p", strings.Repeat("x", workerenv.MaxTextBytes))
		b.manager.Settle()

		b.Bucket = unreadableBucket{b.Bucket}
		replica := newBench(t, b.Cluster)
		ctx, stop := context.WithCancel(t.Context())
		worker := client.Over(replica.caller(p.headers), replica.server.URL, podlog.New(stoppingLog(stop), secret.NewMasker()))
		if err := worker.Watch(ctx, after, func(*pb.WatchResponse) {}); worker.StoreFault(0) == nil {
			t.Errorf("the store is not blamed for an input %s: %v", input, err)
		}
	}
}
