package viewerapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

const (
	// maxUnusedUploads bounds what a namespace can store without a run to show for it.
	maxUnusedUploads = 16
	maxHandoffBytes  = 64 << 10
	parallelUploads  = 4
	// uploadTimeout frees the slot of an upload that hangs.
	uploadTimeout = 15 * time.Minute
)

type snapshots struct {
	Options
	// uploads has a slot for each upload under way.
	uploads chan struct{}
}

// SnapshotHandler returns the snapshot protocol's handler, and the path to mount it on.
func SnapshotHandler(options Options) (string, http.Handler) {
	service := snapshots{Options: options, uploads: make(chan struct{}, parallelUploads)}
	path, handler := agentrunv1connect.NewSnapshotServiceHandler(service, connect.WithReadMaxBytes(workerenv.MaxRPCBytes), rpc.Bounded())
	return path, options.Gate.Admit(limitUnauthorized(handler))
}

type uploadStream = connect.ClientStream[pb.UploadRequest]

func (s snapshots) Upload(ctx context.Context, stream *uploadStream) (*connect.Response[pb.UploadResponse], error) {
	if !stream.Receive() {
		return nil, brokenOff(stream)
	}
	header := stream.Msg().GetHeader()
	if err := s.admit(ctx, header); err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	select {
	case s.uploads <- struct{}{}:
		defer func() { <-s.uploads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	liftLimit(ctx, uploadTimeout)
	upload := store.NewUpload(header.GetNamespace(), time.Now())
	err := s.receive(ctx, upload, header, stream)
	if err == nil {
		return connect.NewResponse(&pb.UploadResponse{Id: string(upload.UID)}), nil
	}
	if err := s.Store.Remove(context.WithoutCancel(ctx), upload); err != nil {
		log.FromContext(ctx).Error(err, "Cannot remove a broken upload, which is left to expire")
	}
	return nil, rpc.WithCode(ctx, err)
}

func (s snapshots) admit(ctx context.Context, header *pb.UploadRequest_Header) error {
	namespace := header.GetNamespace()
	sizes := []int64{header.GetTranscriptBytes(), header.GetPackBytes(), header.GetSessionFileBytes()}
	if len(validation.IsDNS1123Label(namespace)) > 0 || slices.Min(sizes) < 0 || header.GetHandoff() == nil || proto.Size(header) > maxHandoffBytes {
		return malformed("it must begin with a header that names a namespace")
	}
	if err := s.Gate.Authorize(ctx, access.Right{Verb: "create", Subresource: viewerenv.Snapshot, Namespace: namespace}); err != nil {
		return err
	}
	if slices.Max(sizes) > s.MaxUploadBytes || sizes[0]+sizes[1]+sizes[2] > s.MaxUploadBytes {
		return connect.NewError(connect.CodeOutOfRange, fmt.Errorf("the upload is larger than the operator's max-upload-size of %s",
			resource.NewQuantity(s.MaxUploadBytes, resource.BinarySI)))
	}
	if shortage := s.Store.Room(ctx, namespace).Shortage(); shortage != "" {
		return connect.NewError(connect.CodeResourceExhausted, errors.New(shortage+": kubectl agentrun doctor says what to delete"))
	}
	owners, err := s.Store.Owners(ctx, namespace)
	if len(slices.DeleteFunc(owners, func(uid types.UID) bool { return !store.IsLiveUpload(uid, time.Now()) })) >= maxUnusedUploads {
		return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf(
			"the namespace has %d uploads that no run has used: each expires after %.0f minutes", maxUnusedUploads, store.UploadLifetime.Minutes()))
	}
	return err
}

func (s snapshots) receive(ctx context.Context, upload store.Owner, header *pb.UploadRequest_Header, stream *uploadStream) (err error) {
	if err := s.receiveTranscript(ctx, upload, header.GetTranscriptBytes(), stream); err != nil {
		return err
	}
	handoff, data := header.GetHandoff(), &dataReader{stream: stream}
	if snapshot := handoff.GetSnapshot(); snapshot != nil {
		if snapshot.PackBlob, err = s.Store.PutBlob(ctx, upload, io.LimitReader(data, header.GetPackBytes())); err != nil {
			return err
		}
	}
	if session := handoff.GetAgentSession(); session != nil {
		if session.FileBlob, err = s.Store.PutBlob(ctx, upload, io.LimitReader(data, header.GetSessionFileBytes())); err != nil {
			return err
		}
	}
	if len(data.unread) > 0 || stream.Receive() {
		return malformed("it is longer than its header says")
	}
	if err := stream.Err(); err != nil {
		return err
	}
	return s.Store.CompleteUpload(ctx, upload, handoff)
}

func (s snapshots) receiveTranscript(ctx context.Context, upload store.Owner, size int64, stream *uploadStream) error {
	var summary transcript.Summary
	for number := int64(1); size > 0; number++ {
		if !stream.Receive() {
			return brokenOff(stream)
		}
		segment := stream.Msg().GetSegment()
		encoded, err := proto.Marshal(segment)
		if size -= int64(len(encoded)); err != nil || len(encoded) == 0 || size < 0 || len(encoded) > workerenv.MaxRPCBytes/2 {
			return malformed("its transcript is not as its header says")
		}
		for _, entry := range segment.GetEntries() {
			summary.Add(entry)
		}
		if err := s.Store.AppendSegment(ctx, upload, number, encoded); err != nil {
			return err
		}
	}
	if !summary.HasExchange() {
		return connect.NewError(connect.CodeFailedPrecondition, agentrun.ErrNoExchange)
	}
	return nil
}

// dataReader reads an upload's data. Its callers know how much there is, so any end is an error.
type dataReader struct {
	stream *uploadStream
	unread []byte
}

func (r *dataReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if !r.stream.Receive() {
			return 0, brokenOff(r.stream)
		}
		if r.unread = r.stream.Msg().GetData(); len(r.unread) == 0 {
			return 0, malformed("its parts are out of order")
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func brokenOff(stream *uploadStream) error {
	if err := stream.Err(); err != nil {
		return err
	}
	return malformed("it ended early")
}

func malformed(why string) error {
	return connect.NewError(connect.CodeInvalidArgument, errors.New("the upload is malformed: "+why))
}
