package gateway_test

import (
	"bytes"
	"testing"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestARequestThatWouldExpandInMemory(t *testing.T) {
	emptyEntries := func(count int) []byte { return bytes.Repeat([]byte{0x0a, 0}, count) }
	cases{
		"is refused as a segment, though a long one is stored": func(b *bench, w *worker) {
			b.refused(w.append(1, emptyEntries(100_000)), connect.CodeInvalidArgument, "Segment")
			b.must(w.append(1, emptyEntries(50_000)))
		},
		"is refused as a call": func(b *bench, w *worker) {
			_, err := call(b, w.Spawn, &pb.SpawnRequest{Children: make([]*pb.SpawnRequest_Child, 100_000)})
			b.refused(err, connect.CodeInvalidArgument, "100000 parts")
		},
	}.check(t)
}
