package viewer

import (
	"context"
	"net"
	"sync"
	"time"

	"connectrpc.com/connect"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// replicaInterval is how soon a new replica is listened to.
	replicaInterval = 10 * time.Second
	redialInterval  = time.Second
)

// Drafts passes on the text that a run's model is writing, until ctx ends. Only the
// replica that serves the worker has it, so every replica is asked, unless an address
// was given. It reports no errors: drafts are a preview of what Transcript brings.
// Calls of receive may overlap.
func (c *Client) Drafts(ctx context.Context, run *pb.RunReference, receive func(*pb.Draft)) {
	if c.Address != "" {
		for ctx.Err() == nil {
			streamDrafts(ctx, c, run, receive)
		}
		return
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	open, ended := map[replica]bool{}, make(chan replica)
	for {
		replicas, err := c.managers.ready(ctx)
		pause := replicaInterval
		if err != nil {
			pause = redialInterval
		}
		for _, to := range replicas {
			if open[to] {
				continue
			}
			open[to] = true
			streams.Go(func() {
				if client, err := c.over(func(context.Context, string, string) (net.Conn, error) { return c.managers.dial(to) }); err == nil {
					streamDrafts(ctx, client, run, receive)
					utilnet.CloseIdleConnectionsFor(client.Transport)
				}
				select {
				case ended <- to:
				case <-ctx.Done():
				}
			})
		}
		select {
		case to := <-ended:
			delete(open, to)
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// streamDrafts returns once the stream has broken, and it is time to try again.
func streamDrafts(ctx context.Context, client connect.HTTPClient, run *pb.RunReference, receive func(*pb.Draft)) {
	if stream, err := viewerService(client).ViewDrafts(ctx, connect.NewRequest(&pb.ViewDraftsRequest{Run: run})); err == nil {
		for stream.Receive() {
			receive(stream.Msg().GetDraft())
		}
		_ = stream.Close()
	}
	select {
	case <-time.After(redialInterval):
	case <-ctx.Done():
	}
}
