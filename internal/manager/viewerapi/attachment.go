package viewerapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"k8s.io/apimachinery/pkg/util/validation"

	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/protocol/chunks"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// maxWaitingBytes bounds the files that one namespace has uploaded within their lifetime.
const maxWaitingBytes = 512 << 20

type attachments struct{ Options }

// AttachmentHandler returns the attachment protocol's handler, and the path to mount it on.
func AttachmentHandler(options Options) (string, http.Handler) {
	path, handler := agentrunv1connect.NewAttachmentServiceHandler(attachments{options},
		connect.WithReadMaxBytes(2*workerenv.BlobChunkBytes), rpc.Bounded())
	return path, options.Gate.Admit(handler)
}

func (a attachments) UploadAttachment(
	ctx context.Context, stream *connect.ClientStream[pb.UploadAttachmentRequest],
) (*connect.Response[pb.UploadAttachmentResponse], error) {
	stream.Receive()
	namespace, size := stream.Msg().GetNamespace(), stream.Msg().GetSize()
	if err := a.admit(ctx, namespace, size); err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	id, err := a.Store.AddAttachment(ctx, namespace, &exactReader{chunks.NewReader(stream), size}, time.Now())
	if err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	return connect.NewResponse(&pb.UploadAttachmentResponse{Id: id}), nil
}

func (a attachments) admit(ctx context.Context, namespace string, size int64) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 || size < 0 {
		return malformed("it must begin with a namespace and a size")
	}
	if err := a.Gate.Authorize(ctx, access.Right{Verb: "create", Subresource: viewerenv.Snapshot, Namespace: namespace}); err != nil {
		return err
	}
	if size > workerenv.MaxAttachmentBytes {
		return connect.NewError(connect.CodeOutOfRange, fmt.Errorf("a file may have at most %d MiB", workerenv.MaxAttachmentBytes>>20))
	}
	if shortage := a.Store.Room(ctx, namespace).Shortage(); shortage != "" {
		return connect.NewError(connect.CodeResourceExhausted, errors.New(shortage))
	}
	waiting, err := a.Store.SweepAttachments(ctx, namespace, time.Now())
	if err == nil && waiting+size > maxWaitingBytes {
		return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("a namespace may upload %d MiB of files in an hour", maxWaitingBytes>>20))
	}
	return err
}

// exactReader fails unless there are exactly so many bytes, so that no part of a file is taken for all of it.
type exactReader struct {
	io.Reader
	left int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.left -= int64(n); r.left < 0 || r.left > 0 && errors.Is(err, io.EOF) {
		return 0, malformed("its size is not as its header says")
	}
	return n, err
}
