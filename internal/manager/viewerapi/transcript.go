package viewerapi

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// probeInterval is how soon a follower sees a segment that another replica stored.
	probeInterval = 250 * time.Millisecond
	// signInLifetime ends a long stream, so that its caller must sign in again.
	signInLifetime = 5 * time.Minute
	// batchBytes is when a response is full. Its last segment may take it far beyond.
	batchBytes = 256 << 10
)

var errSignInAgain = errors.New("the stream has reached its age limit")

func (s service) ViewTranscript(ctx context.Context, request *connect.Request[pb.ViewTranscriptRequest], stream *connect.ServerStream[pb.ViewTranscriptResponse]) error {
	asked := request.Msg
	if asked.GetAfterSegment() < 0 || asked.GetTail() < 0 || asked.GetBeforeSegment() > 0 && asked.GetFollow() != pb.ViewTranscriptRequest_FOLLOW_UNSPECIFIED {
		return connect.NewError(connect.CodeInvalidArgument, errors.New("numbers cannot be negative, and a transcript can be followed only at its end"))
	}
	run, err := s.open(ctx, asked.GetRun(), viewerenv.Transcript)
	if err != nil {
		return err
	}
	reader := &reader{service: s, stream: stream, run: run, sent: asked.GetAfterSegment(), outline: asked.GetOutline()}
	return rpc.WithCode(ctx, reader.serve(ctx, asked))
}

// reader is one caller's place in a transcript.
type reader struct {
	service
	stream  *connect.ServerStream[pb.ViewTranscriptResponse]
	run     *v1.AgentRun
	sent    int64
	joined  int64
	outline bool
}

func (r *reader) serve(ctx context.Context, asked *pb.ViewTranscriptRequest) error {
	// The status of a run that was restored from a backup may count fewer segments than are joined.
	var err error
	if r.joined, err = r.Store.JoinedThrough(ctx, store.OwnerOf(r.run)); err != nil {
		return err
	}
	last, err := r.last(ctx)
	if err != nil {
		return err
	}
	if before := asked.GetBeforeSegment(); before > 0 {
		last = max(min(last, before-1), r.sent)
	}
	if asked.Tail != nil {
		if r.sent, err = r.Store.TailStart(ctx, store.OwnerOf(r.run), r.sent, last, asked.GetTail()); err != nil {
			return err
		}
	}
	if err := r.sendThrough(ctx, last); err != nil || asked.GetFollow() == pb.ViewTranscriptRequest_FOLLOW_UNSPECIFIED {
		return err
	}
	return r.follow(ctx, asked.GetFollow() == pb.ViewTranscriptRequest_FOLLOW_UNTIL_DONE)
}

func (r *reader) last(ctx context.Context) (int64, error) {
	return r.Store.LastSegment(ctx, store.OwnerOf(r.run), max(r.sent, r.joined, r.run.Status.Ledger.Segments))
}

// sendThrough sends at least one response, so that the caller learns that it has caught up.
func (r *reader) sendThrough(ctx context.Context, last int64) error {
	response, size := r.newResponse(), 0
	for r.sent < last {
		segments, err := r.Store.SegmentsAfter(ctx, store.OwnerOf(r.run), r.sent, last)
		if err != nil {
			return err
		}
		for _, segment := range segments {
			r.sent++
			for _, entry := range segment.GetEntries() {
				if r.outline {
					entry = outline(entry)
				}
				response.Entries, size = append(response.Entries, entry), size+proto.Size(entry)
			}
			if response.ThroughSegment = r.sent; size < batchBytes || r.sent == last {
				continue
			}
			if err := r.stream.Send(response); err != nil {
				return err
			}
			response, size = r.newResponse(), 0
		}
	}
	response.CaughtUp = true
	return r.stream.Send(response)
}

func (r *reader) newResponse() *pb.ViewTranscriptResponse {
	return &pb.ViewTranscriptResponse{RunUid: string(r.run.UID), AfterSegment: r.sent, ThroughSegment: r.sent}
}

func (r *reader) follow(ctx context.Context, untilDone bool) error {
	key := client.ObjectKeyFromObject(r.run)
	changed, stop := r.Runs.Watch(key)
	defer stop()
	appended, stopListening := r.Hub.Appends.Listen(r.run.UID)
	defer stopListening()
	expired := time.After(signInLifetime)
	for stale := true; ; {
		// The run is read first: what it had stored when it ended is then found too.
		if stale {
			run, err := r.lookup(ctx, key, r.run.UID)
			if err != nil {
				return err
			}
			r.run, stale = run, false
		}
		last, err := r.last(ctx)
		if err == nil && last > r.sent {
			err = r.sendThrough(ctx, last)
		}
		if err != nil || untilDone && agentrun.Finished(r.run) {
			return err
		}
		var probe <-chan time.Time
		if mayAppend(r.run) {
			probe = time.After(probeInterval)
		}
		select {
		case <-changed:
			stale = true
		case <-appended:
		case <-probe:
		case <-expired:
			return connect.NewError(connect.CodeUnavailable, errSignInAgain)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// mayAppend reports whether a transcript can grow without a change of the run's status.
func mayAppend(run *v1.AgentRun) bool {
	execution := run.Status.Execution
	return execution != nil && execution.State != v1.ExecutionEnded &&
		(execution.State != v1.ExecutionRunning || run.Status.Phase == v1.PhaseInProgress)
}
