package tracing

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxReadBytes bounds the memory that one turn takes. A longer one loses its first steps' spans.
	maxReadBytes = 16 << 20
	// firstBatch is how many segments are read first. Most turns have few.
	firstBatch, lastBatch = 2, 16
)

func startOf(entry *pb.Entry) int32 { return entry.GetTurnStarted().GetNumber() }
func endOf(entry *pb.Entry) int32   { return entry.GetTurnEnded().GetNumber() }

// readBack returns the entries of a run's latest turn, from the one that mark gives that turn's
// number for. It reads from the end, so its cost does not grow with the turns before.
func readBack(ctx context.Context, stored *store.Store, run *v1.AgentRun, mark func(*pb.Entry) int32) ([]*pb.Entry, error) {
	owner, turn := store.OwnerOf(run), run.Status.Turn.Number
	through, err := stored.LastSegment(ctx, owner, run.Status.Ledger.Segments)
	if err != nil {
		return nil, err
	}
	var entries []*pb.Entry
	for batch, size := int64(firstBatch), 0; through > 0 && size < maxReadBytes; batch = min(2*batch, lastBatch) {
		after := max(through-batch, 0)
		segments, err := stored.SegmentsAfter(ctx, owner, after, through)
		if err != nil {
			return nil, err
		}
		through = after
		for _, segment := range slices.Backward(segments) {
			size += proto.Size(segment)
			for _, entry := range slices.Backward(segment.GetEntries()) {
				entries = append(entries, entry)
				switch earlier := max(startOf(entry), endOf(entry)); {
				case mark(entry) == turn:
					slices.Reverse(entries)
					return entries, nil
				case startOf(entry) > turn:
					// The run has gone on since the write.
					entries = nil
				case entry.GetHandoff() != nil || earlier > 0 && earlier < turn:
					// No worker began this turn.
					return nil, nil
				}
			}
		}
	}
	slices.Reverse(entries)
	return entries, nil
}
