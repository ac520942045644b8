package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/version"
	"agentrun.dev/agentrun/internal/worker/client"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxSegmentBytes leaves ample room for the message around a segment.
	maxSegmentBytes = workerenv.MaxRPCBytes / 2
	// gatherFor is how long entries that nobody waits for are held back. A model's
	// answer then shares the append of the call or the ending that follows it, which
	// would else have to wait for two.
	gatherFor = 10 * time.Millisecond
)

// batch holds entries that go into the same segment.
type batch struct {
	entries []*pb.Entry
	size    int
}

func batchesOf(entries []*pb.Entry) []batch {
	var batches []batch
	for _, entry := range entries {
		size := proto.Size(entry)
		if len(batches) == 0 || batches[len(batches)-1].size+size > maxSegmentBytes {
			batches = append(batches, batch{})
		}
		last := &batches[len(batches)-1]
		last.entries, last.size = append(last.entries, entry), last.size+size
	}
	return batches
}

// Read takes in the segments that earlier executions stored.
func (j *Journal) Read(ctx context.Context) error {
	return j.store.ReadTranscript(ctx, j.Progress().GetSegments(), j.load)
}

func (j *Journal) load(segment *pb.Segment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, entry := range segment.GetEntries() {
		j.add(entry)
	}
	j.markStored(segment)
}

// Claim fences off the previous execution, by taking the next segment number
// before it can. What that execution stored until then is kept.
func (j *Journal) Claim(ctx context.Context, started *pb.ExecutionStarted) error {
	started.Version = version.Number()
	entry := &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: started}}
	segment := &pb.Segment{Entries: []*pb.Entry{entry}}
	for {
		err := j.appendNext(ctx, segment)
		if err == nil {
			j.load(segment)
			j.recorded(entry)
			return nil
		}
		if !client.Refused(err, connect.CodeAlreadyExists) {
			return err
		}
		if err := j.Read(ctx); err != nil {
			return err
		}
	}
}

// Run stores what is recorded, until ctx ends or no more can be stored.
func (j *Journal) Run(ctx context.Context) error {
	var gathered <-chan time.Time
	for {
		select {
		case <-j.added:
			if gathered == nil {
				gathered = time.After(gatherFor)
			}
			continue
		case <-gathered:
		case <-j.awaited:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		gathered = nil
		if err := j.storeBacklog(ctx); err != nil {
			return err
		}
	}
}

func (j *Journal) storeBacklog(ctx context.Context) error {
	for {
		segment, err := j.nextSegment()
		if err != nil || len(segment.Entries) == 0 {
			return err
		}
		if err := j.appendNext(ctx, segment); client.Refused(err, connect.CodeAlreadyExists) {
			return ErrFenced
		} else if err != nil {
			return err
		}
		j.mu.Lock()
		j.markStored(segment)
		j.mu.Unlock()
	}
}

// nextSegment takes as much of the backlog as one segment holds.
func (j *Journal) nextSegment() (*pb.Segment, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	segment, size, taken := &pb.Segment{}, 0, 0
	for _, next := range j.backlog {
		if size += next.size; j.held || size > maxSegmentBytes {
			break
		}
		segment.Entries = append(segment.Entries, next.entries...)
		taken++
	}
	j.backlog = slices.Delete(j.backlog, 0, taken)
	return segment, j.broken
}

func (j *Journal) appendNext(ctx context.Context, segment *pb.Segment) error {
	encoded, err := proto.Marshal(segment)
	if err != nil {
		return fmt.Errorf("encoding a segment: %w", err)
	}
	return j.store.Append(ctx, j.Progress().GetSegments()+1, encoded)
}

func (j *Journal) markStored(segment *pb.Segment) {
	for _, entry := range segment.GetEntries() {
		j.stored.Add(entry)
	}
	j.storedEntries += len(segment.GetEntries())
	j.segments++
	close(j.advanced)
	j.advanced = make(chan struct{})
}

// Hold stores nothing more until the next Flush, so that what is recorded
// meanwhile shares a segment.
func (j *Journal) Hold() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held = true
}

// Flush returns once all that was recorded before it is stored. If Run fails,
// its caller must end ctx.
func (j *Journal) Flush(ctx context.Context) error {
	j.mu.Lock()
	target, broken := len(j.entries), j.broken
	j.held = false
	j.mu.Unlock()
	if broken != nil {
		return broken
	}
	signal(j.awaited)
	for {
		j.mu.Lock()
		done, advanced := j.storedEntries >= target, j.advanced
		j.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
