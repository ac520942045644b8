package viewer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// Upload is a session on its way to a handoff.
type Upload struct {
	Namespace string
	Handoff   *pb.Handoff
	Segments  []*pb.Segment
	// PackFile is the path of the snapshot's pack, if the handoff has one.
	PackFile    string
	PackBytes   int64
	SessionFile []byte
	Progress    func(sent, total int64)
}

func (c *Client) snapshots() agentrunv1connect.SnapshotServiceClient {
	return agentrunv1connect.NewSnapshotServiceClient(c, BaseURL, connect.WithReadMaxBytes(workerenv.MaxRPCBytes))
}

// Upload returns the id for spec.handoff.upload.
func (c *Client) Upload(ctx context.Context, upload Upload) (string, error) {
	// Cancelling abandons an upload that cannot be read to its end.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := c.snapshots().Upload(ctx)
	// After io.EOF, the answer says why the gateway stopped reading.
	if err := upload.send(stream.Send); err != nil && !errors.Is(err, io.EOF) {
		return "", Explain(err)
	}
	response, err := stream.CloseAndReceive()
	if err != nil {
		return "", Explain(err)
	}
	return response.Msg.GetId(), nil
}

func (u Upload) send(send func(*pb.UploadRequest) error) error {
	header := &pb.UploadRequest_Header{Namespace: u.Namespace, Handoff: u.Handoff, PackBytes: u.PackBytes, SessionFileBytes: int64(len(u.SessionFile))}
	for _, segment := range u.Segments {
		header.TranscriptBytes += int64(proto.Size(segment))
	}
	var sent int64
	sendPart := func(part *pb.UploadRequest, size int) error {
		sent += int64(size)
		u.Progress(sent, header.TranscriptBytes+header.PackBytes+header.SessionFileBytes)
		return send(part)
	}
	if err := send(&pb.UploadRequest{Part: &pb.UploadRequest_Header_{Header: header}}); err != nil {
		return err
	}
	for _, segment := range u.Segments {
		if err := sendPart(&pb.UploadRequest{Part: &pb.UploadRequest_Segment{Segment: segment}}, proto.Size(segment)); err != nil {
			return err
		}
	}
	var data io.Reader = bytes.NewReader(u.SessionFile)
	if u.PackFile != "" {
		pack, err := os.Open(u.PackFile)
		if err != nil {
			return err
		}
		defer pack.Close()
		data = io.MultiReader(pack, data)
	}
	chunk := make([]byte, workerenv.BlobChunkBytes)
	for {
		n, err := data.Read(chunk)
		if errors.Is(err, io.EOF) && n == 0 {
			return nil
		}
		if n > 0 {
			err = sendPart(&pb.UploadRequest{Part: &pb.UploadRequest_Data{Data: chunk[:n]}}, n)
		}
		if err != nil {
			return err
		}
	}
}
