package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/chunks"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) ReadTranscript(ctx context.Context, request *connect.Request[pb.ReadTranscriptRequest], stream *connect.ServerStream[pb.ReadTranscriptResponse]) error {
	caller := callerOf(ctx)
	number, reported := max(request.Msg.GetAfterSegment(), 0), caller.run.Status.Ledger.Segments
	var unreported *pb.Input
	for segment, err := range s.Store.Segments(ctx, caller.owner(), number, reported) {
		if err != nil {
			return err
		}
		if number++; number > reported {
			unreported = lastOwnInput(unreported, segment)
		}
		if err := stream.Send(&pb.ReadTranscriptResponse{Segment: segment}); err != nil {
			return err
		}
	}
	if unreported.GetNumber() == 0 {
		return nil
	}
	return s.checkInInbox(ctx, caller, unreported)
}

// lastOwnInput returns the last input once segment is read. Those before a handoff were another run's.
func lastOwnInput(last *pb.Input, segment *pb.Segment) *pb.Input {
	for _, entry := range segment.GetEntries() {
		if entry.GetInput() != nil || entry.GetHandoff() != nil {
			last = entry.GetInput()
		}
	}
	return last
}

// checkInInbox finds a transcript that is ahead of the run's status even when new
// inputs have taken the same numbers, and would be dropped as delivered.
func (s service) checkInInbox(ctx context.Context, caller *caller, input *pb.Input) error {
	run, err := s.Runs.Fresh(ctx, caller.Worker)
	if err != nil {
		return err
	}
	inbox, err := s.Store.Inputs(ctx, caller.owner(), run.Status.Ledger.Inbox, input.GetNumber()-1)
	if err != nil || len(inbox) > 0 && inbox[0].GetId() == input.GetId() {
		return err
	}
	return fmt.Errorf("%w: the transcript's input %d is none that the run has had: etcd was restored to a time before the store's",
		store.ErrDamaged, input.GetNumber())
}

func (s service) Append(ctx context.Context, request *connect.Request[pb.AppendRequest]) (*connect.Response[pb.AppendResponse], error) {
	number, segment := request.Msg.GetNumber(), request.Msg.GetSegment()
	if number < 1 || rpc.Decode(segment, &pb.Segment{}) != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("an append takes an encoded Segment and a number from 1"))
	}
	if err := s.Store.AppendSegment(ctx, callerOf(ctx).owner(), number, segment); err != nil {
		return nil, err
	}
	s.Hub.Appends.Tell(callerOf(ctx).run.UID, struct{}{})
	return connect.NewResponse(&pb.AppendResponse{}), nil
}

func (s service) PutBlob(ctx context.Context, stream *connect.ClientStream[pb.PutBlobRequest]) (*connect.Response[pb.PutBlobResponse], error) {
	first := &pb.PutBlobRequest{}
	if stream.Receive() {
		first = stream.Msg()
	}
	tree, id := callerOf(ctx).tree(), first.GetId()
	content := io.MultiReader(bytes.NewReader(first.GetData()), chunks.NewReader(stream))
	var err error
	if id != "" {
		err = s.Store.WriteBlob(ctx, tree, id, first.GetSize(), content)
	} else {
		id, err = s.Store.PutBlob(ctx, tree, content)
	}
	if err != nil {
		return nil, err
	}
	return connect.NewResponse(&pb.PutBlobResponse{Id: id}), nil
}

func (s service) GetBlob(ctx context.Context, request *connect.Request[pb.GetBlobRequest], stream *connect.ServerStream[pb.GetBlobResponse]) error {
	buffered := bufio.NewWriterSize(chunkWriter{stream}, workerenv.BlobChunkBytes)
	if err := s.Store.CopyBlob(ctx, callerOf(ctx).tree(), request.Msg.GetId(), buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

type chunkWriter struct {
	stream *connect.ServerStream[pb.GetBlobResponse]
}

func (w chunkWriter) Write(p []byte) (int, error) {
	return len(p), w.stream.Send(&pb.GetBlobResponse{Data: p})
}
