package gateway

import (
	"bufio"
	"context"
	"errors"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

type attachmentStream = connect.ServerStream[pb.GetAttachmentResponse]

func (s service) GetAttachment(ctx context.Context, request *connect.Request[pb.GetAttachmentRequest], stream *attachmentStream) error {
	buffered := bufio.NewWriterSize(attachmentWriter{stream}, workerenv.BlobChunkBytes)
	err := s.Store.CopyAttachment(ctx, callerOf(ctx).owner(), request.Msg.GetId(), buffered)
	if errors.Is(err, store.ErrNoAttachment) {
		return connect.NewError(connect.CodeNotFound, err)
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

type attachmentWriter struct{ stream *attachmentStream }

func (w attachmentWriter) Write(p []byte) (int, error) {
	return len(p), w.stream.Send(&pb.GetAttachmentResponse{Data: p})
}
