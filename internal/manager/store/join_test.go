package store_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestJoinedSegments(t *testing.T) {
	const count, fence = 60, 20
	started, _ := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: &pb.ExecutionStarted{}}}}})
	for name, check := range map[string]func(t *testing.T, bucket store.Bucket, s *store.Store, want []string){
		"read as before, from any number on": func(t *testing.T, _ store.Bucket, s *store.Store, want []string) {
			must(t, s.JoinSegments(t.Context(), run, 50))
			for after := range int64(count) {
				got, err := texts(t, s, after, 0)
				must(t, err)
				same(t, got, want[after:]...)
				some, err := s.SegmentsAfter(t.Context(), run, after, after+1)
				must(t, err)
				same(t, []string{fmt.Sprint(len(some)), some[0].GetEntries()[0].GetAgentOutput().GetText()}, "1", want[after])
				start, err := s.TailStart(t.Context(), run, 0, count, count-after)
				must(t, err)
				same(t, []int64{start}, after)
			}
		},
		"take few objects, of bounded size": func(t *testing.T, bucket store.Bucket, s *store.Store, _ []string) {
			must(t, s.JoinSegments(t.Context(), run, count))
			var names []string
			must(t, bucket.Walk(t.Context(), "cluster/runs/team/run", func(item store.Item) { names = append(names, item.Name) }))
			same(t, names, "joined/0000000001-0000000035", "joined/0000000036-0000000060", "transcript/0000000001", "transcript/0000000020")
		},
		"reach a reader that began before they were joined": func(t *testing.T, _ store.Bucket, s *store.Store, want []string) {
			var got []string
			for segment, err := range s.Segments(t.Context(), run, 0, 0) {
				must(t, err)
				if got = append(got, segment.GetEntries()[0].GetAgentOutput().GetText()); len(got) == 1 {
					must(t, s.JoinSegments(t.Context(), run, count))
				}
			}
			same(t, got, want...)
		},
		"still fence off an old worker, and count before anything that it writes": func(t *testing.T, _ store.Bucket, s *store.Store, want []string) {
			must(t, s.JoinSegments(t.Context(), run, count))
			fails(t, s.AppendSegment(t.Context(), run, fence, segment("late")), store.ErrSegmentTaken, "")
			must(t, s.AppendSegment(t.Context(), run, fence+1, segment("late")))
			got, err := texts(t, s, 0, 0)
			must(t, err)
			same(t, got, want...)
		},
		"count toward the transcript's limit": func(t *testing.T, bucket store.Bucket, s *store.Store, _ []string) {
			must(t, s.JoinSegments(t.Context(), run, count))
			fails(t, store.New(bucket, "cluster", roomy).AppendSegment(t.Context(), run, count+1, nil), store.ErrOverLimit, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bucket := openBucket(t, "mem://")
			s := store.New(bucket, "cluster", store.Limits{Transcript: 1 << 30})
			want := make([]string, count)
			for i := range want {
				encoded := started
				if i+1 != fence {
					want[i] = fmt.Sprint(i, strings.Repeat(".", 30<<10))
					encoded = segment(want[i])
				}
				must(t, s.AppendSegment(t.Context(), run, int64(i+1), encoded))
			}
			check(t, bucket, s, want)
		})
	}
}
