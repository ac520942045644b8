package store

import (
	"testing"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestATranscriptsEndAndTailAreFoundFromAnyKnownLength(t *testing.T) {
	const segments = 2*parallelRequests + 3
	bucket, err := openVolume(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s, run := New(bucket, "cluster", Limits{Transcript: 1 << 20}), Owner{Namespace: "n", UID: "u"}
	pair, err := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{}, {}}})
	for number := int64(1); err == nil && number <= segments; number++ {
		err = s.AppendSegment(t.Context(), run, number, pair)
	}
	if err != nil {
		t.Fatal(err)
	}
	for known := range int64(segments + 1) {
		if last, err := s.LastSegment(t.Context(), run, known); last != segments || err != nil {
			t.Errorf("knowing of %d segments, the last is %d: %v", known, last, err)
		}
	}
	for entries := range int64(2*segments + 3) {
		if start, err := s.TailStart(t.Context(), run, 0, segments, entries); start != max(0, segments-(entries+1)/2) || err != nil {
			t.Errorf("the last %d entries are after segment %d: %v", entries, start, err)
		}
	}
}
