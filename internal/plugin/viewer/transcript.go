package viewer

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/wait"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// patience is how long a reader waits for the gateway. It outlasts a manager's restart.
const patience = 45 * time.Second

func reconnectBackoff() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 4}
}

// Receiver takes a transcript in.
type Receiver struct {
	// Entries gets each batch once, in order. An error from it ends the reading.
	Entries func(*pb.ViewTranscriptResponse) error
	// Lost, if set, is told once when the gateway cannot be reached. The next batch,
	// which may be empty, shows that it is back.
	Lost func(error)
}

// Transcript reads or follows a transcript, and takes up where it was after a break.
// A follower that has once reached the gateway waits for it without end.
func (c *Client) Transcript(ctx context.Context, request *pb.ViewTranscriptRequest, receiver Receiver) error {
	reading := reading{request: proto.CloneOf(request), receiver: receiver}
	backoff, lastHeard := reconnectBackoff(), time.Now()
	var reached, told bool
	for {
		heard, err := reading.stream(ctx, c)
		if heard {
			backoff, lastHeard, reached, told = reconnectBackoff(), time.Now(), true, false
		}
		following := reached && request.GetFollow() != pb.ViewTranscriptRequest_FOLLOW_UNSPECIFIED
		switch {
		case reading.refused != nil:
			return reading.refused
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil, !Passing(err), !following && time.Since(lastHeard) > patience:
			return Explain(err)
		case !heard && !told && receiver.Lost != nil:
			receiver.Lost(Explain(err))
			told = true
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
		}
	}
}

// reading is a request that moves on with what is received.
type reading struct {
	request  *pb.ViewTranscriptRequest
	receiver Receiver
	refused  error
}

func (r *reading) stream(ctx context.Context, client connect.HTTPClient) (heard bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := viewerService(client).ViewTranscript(ctx, connect.NewRequest(proto.CloneOf(r.request)))
	if err != nil {
		return false, err
	}
	defer func() { cancel(); _ = stream.Close() }()
	for stream.Receive() {
		batch := stream.Msg()
		heard = true
		r.request.Run.Uid, r.request.AfterSegment, r.request.Tail = batch.GetRunUid(), batch.GetThroughSegment(), nil
		if r.refused = r.receiver.Entries(batch); r.refused != nil {
			break
		}
	}
	return heard, stream.Err()
}

// Probe tries once whether a run's transcript could be read.
func (c *Client) Probe(ctx context.Context, run *pb.RunReference) error {
	once := reading{
		request:  &pb.ViewTranscriptRequest{Run: run, Tail: new(int64(0))},
		receiver: Receiver{Entries: func(*pb.ViewTranscriptResponse) error { return nil }},
	}
	_, err := once.stream(ctx, c)
	return Explain(err)
}
