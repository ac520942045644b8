package gateway_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (w *worker) putBlob(content []byte) (string, error) {
	stream := w.PutBlob(w.b.t.Context())
	for chunk := range slices.Chunk(content, workerenv.BlobChunkBytes) {
		if errors.Is(stream.Send(&pb.PutBlobRequest{Data: chunk}), io.EOF) {
			break
		}
	}
	response, err := stream.CloseAndReceive()
	if err != nil {
		return "", err
	}
	return response.Msg.GetId(), nil
}

func (w *worker) getBlob(id string) (content []byte, err error) {
	stream, err := w.GetBlob(w.b.t.Context(), connect.NewRequest(&pb.GetBlobRequest{Id: id}))
	w.b.must(err)
	for stream.Receive() {
		content = append(content, stream.Msg().GetData()...)
	}
	return content, stream.Err()
}

func (w *worker) append(number int64, segment []byte) error {
	_, err := call(w.b, w.Append, &pb.AppendRequest{Number: number, Segment: segment})
	return err
}

// transcript returns the segments' bytes, joined.
func (w *worker) transcript() (encoded []byte, err error) {
	stream, err := w.ReadTranscript(w.b.t.Context(), connect.NewRequest(&pb.ReadTranscriptRequest{}))
	w.b.must(err)
	for stream.Receive() {
		encoded, err = proto.MarshalOptions{}.MarshalAppend(encoded, stream.Msg().GetSegment())
		w.b.must(err)
	}
	return encoded, stream.Err()
}

// unknownEntry is a segment with an entry of a kind from some later version.
func unknownEntry(text string) []byte {
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	return field(1, field(999, []byte(text)))
}

func TestStorage(t *testing.T) {
	cases{
		"a segment comes back byte for byte, to its own run only": func(b *bench, p *worker) {
			b.must(errors.Join(p.append(1, unknownEntry("\xff")), p.append(1, unknownEntry("\xff"))))
			got, err := p.transcript()
			b.require(err == nil && bytes.Equal(got, unknownEntry("\xff")), got)
			p.spawn("a", "go")
			got, err = b.boot("p-a").transcript()
			b.require(err == nil && got == nil, got)
		},
		"a segment's number can be taken only once": func(b *bench, p *worker) {
			b.must(p.append(1, unknownEntry("a")))
			b.refused(p.append(1, unknownEntry("b")), connect.CodeAlreadyExists, "another execution")
		},
		"a malformed segment or number is refused": func(b *bench, p *worker) {
			b.refused(p.append(1, []byte("\xff")), connect.CodeInvalidArgument, "Segment")
			b.refused(p.append(0, nil), connect.CodeInvalidArgument, "from 1")
		},
		"a transcript that has lost its end is named, and not read as shorter": func(b *bench, p *worker) {
			b.must(p.append(1, unknownEntry("a")))
			p.report(&pb.ReportRequest{Progress: &pb.Progress{Segments: 2}})
			_, err := p.transcript()
			b.refused(err, connect.CodeDataLoss, "transcript/0000000002: it is missing")
		},
		"a store that fails is one to try again": func(b *bench, p *worker) {
			b.failWrite(1, errors.New("no space left on device"))
			b.refused(p.append(1, nil), connect.CodeUnavailable, "no space left")
			b.must(p.append(1, nil))
		},
		"a blob is shared within its tree, and with no other": func(b *bench, p *worker) {
			content := bytes.Repeat([]byte("0123456789"), 100_000)
			id, err := p.putBlob(content)
			b.must(err)
			p.spawn("a", "go")
			got, err := b.boot("p-a").getBlob(id)
			b.require(bytes.Equal(got, content), err)
			q := b.start("q", v1.AgentRunSpec{})
			for _, id := range []string{id, fmt.Sprintf("../../%s/blobs/%s", b.Run("p").UID, id)} {
				got, err = q.getBlob(id)
				b.refused(err, connect.CodeDataLoss, "")
				b.require(got == nil, "another tree's bytes")
			}
		},
	}.check(t)
}

func TestWatching(t *testing.T) {
	next := func(b *bench, stream *connect.ServerStreamForClient[pb.WatchResponse]) *pb.WatchResponse {
		b.t.Helper()
		b.require(stream.Receive(), stream.Err())
		return stream.Msg()
	}
	cases{
		"the state comes at once, and then each new input and change": func(b *bench, p *worker) {
			stream := p.watch(0)
			first := next(b, stream)
			b.require(first.GetState().GetMode() == pb.RunState_MODE_TURN && first.GetInputs()[0].GetText() == "go", first)
			p.finish(1)
			b.require(next(b, stream).GetState().GetMode() == pb.RunState_MODE_IDLE, stream.Msg())
			b.Tell("p", "more")
			b.manager.Settle()
			last := next(b, stream)
			b.require(last.GetState().GetTurn() == 2 && len(last.GetInputs()) == 1 && last.GetInputs()[0].GetText() == "more", last)
		},
		"a cancel ends the stream": func(b *bench, p *worker) {
			stream := p.watch(1)
			b.require(len(next(b, stream).GetInputs()) == 0, stream.Msg())
			b.Cancel("p", v1.CancelSelf)
			b.manager.Settle()
			// The stream may have seen the run while its worker still had time to store its files.
			if stream.Receive() {
				b.require(stream.Msg().GetState().GetStoreFirst(), stream.Msg())
				b.require(!stream.Receive(), stream.Msg())
			}
			b.refused(stream.Err(), connect.CodePermissionDenied, "")
		},
		"more input than one message holds comes in several, before the state": func(b *bench, p *worker) {
			for range 130 {
				b.Tell("p", strings.Repeat("x", workerenv.MaxTextBytes))
			}
			b.manager.Settle()
			var got int64
			for stream, state := p.watch(0), (*pb.RunState)(nil); state == nil; state = stream.Msg().GetState() {
				b.require(proto.Size(next(b, stream)) <= workerenv.MaxRPCBytes, "too large a message")
				for _, input := range stream.Msg().GetInputs() {
					got++
					b.require(input.GetNumber() == got, input.GetNumber())
				}
			}
			b.require(got == 131, got)
		},
		"a transcript whose last input is not the run's of that number is named": func(b *bench, p *worker) {
			stream := p.watch(0)
			b.require(stream.Receive(), stream.Err())
			for i, id := range []string{stream.Msg().GetInputs()[0].GetId(), "of another history"} {
				segment, err := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_Input{Input: &pb.Input{Number: 1, Id: id}}}}})
				b.must(err)
				b.must(p.append(int64(i+1), segment))
				if _, err = p.transcript(); i == 0 {
					b.must(err)
				} else {
					b.refused(err, connect.CodeDataLoss, "etcd was restored")
				}
			}
		},
		"a transcript that is ahead of the run's status is named": func(b *bench, p *worker) {
			stream := p.watch(5)
			b.require(!stream.Receive(), stream.Msg())
			b.refused(stream.Err(), connect.CodeDataLoss, "etcd was restored")
		},
	}.check(t)
}
