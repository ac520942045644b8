package dashboard

import (
	"context"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// retryPause is the time before a reading that has failed is tried again.
const retryPause = 3 * time.Second

// gateway shares one client. It connects late, so that the list works for a user who may not read transcripts.
type gateway struct {
	connect func(context.Context) (*viewer.Client, error)

	mu     sync.Mutex
	client *viewer.Client
}

// use drops a client that has failed, since the gateway's CA may have changed.
func (g *gateway) use(ctx context.Context, call func(*viewer.Client) error) error {
	client, err := g.current(ctx)
	if err != nil {
		return err
	}
	if err = call(client); err != nil && ctx.Err() == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.client == client {
			g.client = nil
			utilnet.CloseIdleConnectionsFor(client.Transport)
		}
	}
	return err
}

func (g *gateway) current(ctx context.Context) (*viewer.Client, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client == nil {
		client, err := g.connect(ctx)
		if err != nil {
			return nil, err
		}
		g.client = client
	}
	return g.client, nil
}

// followTranscript passes on each batch once, until ctx ends, and keeps in lost why it cannot.
// The goroutine that renders does both.
func (v *visit) followTranscript(ctx context.Context, request *pb.ViewTranscriptRequest, lost *error, add func(*pb.ViewTranscriptResponse)) {
	request.Follow = pb.ViewTranscriptRequest_FOLLOW_FOREVER
	receiver := viewer.Receiver{
		Lost: func(err error) { v.tell(ctx, func() { *lost = err }) },
		Entries: func(batch *pb.ViewTranscriptResponse) error {
			request.Tail, request.AfterSegment = nil, batch.GetThroughSegment()
			v.tell(ctx, func() { *lost = nil; add(batch) })
			return nil
		},
	}
	persist(ctx, func() error {
		return v.gateway.use(ctx, func(gateway *viewer.Client) error { return gateway.Transcript(ctx, request, receiver) })
	}, receiver.Lost)
}

// persist repeats a task until it succeeds or ctx ends, and tells failed of each failure.
func persist(ctx context.Context, task func() error, failed func(error)) {
	_ = wait.PollUntilContextCancel(ctx, retryPause, true, func(context.Context) (bool, error) {
		err := task()
		if err != nil {
			failed(err)
		}
		return err == nil, nil
	})
}
