// Package journal keeps a run's transcript in memory, and stores what is added
// to it in the background, in order.
package journal

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// ErrFenced means that a later execution has taken over the transcript.
var ErrFenced = errors.New("another execution has taken over the transcript")

// Store holds the numbered segments of one transcript.
type Store interface {
	ReadTranscript(ctx context.Context, afterSegment int64, receive func(*pb.Segment)) error
	Append(ctx context.Context, number int64, segment []byte) error
}

// Journal is one execution's view of the transcript. Call Read, then Claim, then
// keep Run going. It is safe for concurrent use.
type Journal struct {
	store Store
	// recorded is told of each new entry, in order.
	recorded func(*pb.Entry)
	// added tells Run of a Record, and awaited of a Flush.
	added, awaited chan struct{}

	mu       sync.Mutex
	entries  []*pb.Entry
	summary  transcript.Summary
	inputIDs map[string]bool
	// repeatsThrough is the number of the last input that was dropped as a repeat.
	repeatsThrough int64

	// backlog holds the entries that are not stored yet.
	backlog []batch
	held    bool
	broken  error

	stored        transcript.Totals
	storedEntries int
	segments      int64
	// advanced is closed and replaced whenever a segment is stored.
	advanced chan struct{}
}

// New returns an empty Journal. It calls recorded with each entry that is added.
func New(store Store, recorded func(*pb.Entry)) *Journal {
	return &Journal{
		store:    store,
		recorded: recorded,
		added:    make(chan struct{}, 1),
		awaited:  make(chan struct{}, 1),
		inputIDs: map[string]bool{},
		advanced: make(chan struct{}),
	}
}

// Record takes over entries, and adds them to the transcript. They share a
// segment unless they are too large for one. An input that the transcript
// already holds is dropped.
func (j *Journal) Record(entries ...*pb.Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var fresh []*pb.Entry
	for _, entry := range entries {
		if input := entry.GetInput(); input != nil && j.inputIDs[input.GetId()] {
			j.repeatsThrough = max(j.repeatsThrough, input.GetNumber())
			continue
		}
		if entry.Time == nil {
			entry.Time = timestamppb.Now()
		}
		if err := transcript.Fit(entry); err != nil {
			j.broken = err
			break
		}
		j.add(entry)
		j.recorded(entry)
		fresh = append(fresh, entry)
	}
	j.backlog = append(j.backlog, batchesOf(fresh)...)
	signal(j.added)
}

func (j *Journal) add(entry *pb.Entry) {
	j.entries = append(j.entries, entry)
	j.summary.Add(entry)
	if compaction := entry.GetCompaction(); compaction != nil {
		j.forgetBefore(compaction.GetKeepFrom())
	}
	if entry.GetHandoff() != nil {
		// The ids so far are of another run's inbox.
		clear(j.inputIDs)
	}
	if input := entry.GetInput(); input != nil {
		j.inputIDs[input.GetId()] = true
	}
}

// Entries returns the transcript, read-only. Those that a Compaction replaces are
// empty, but for prompts, handoffs and sessions.
func (j *Journal) Entries() []*pb.Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.entries)
}

// Summary returns where the conversation stands, stored or not.
func (j *Journal) Summary() transcript.Summary {
	j.mu.Lock()
	defer j.mu.Unlock()
	summary := j.summary
	summary.InputsThrough = max(summary.InputsThrough, j.repeatsThrough)
	return summary
}

// HasInput reports whether the transcript holds the input with this id.
func (j *Journal) HasInput(id string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.inputIDs[id]
}

// Progress returns the totals of what is stored.
func (j *Journal) Progress() *pb.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	through := j.stored.InputsThrough
	// A repeat counts only once every input before it is stored.
	if through == j.summary.InputsThrough {
		through = max(through, j.repeatsThrough)
	}
	return &pb.Progress{InputsThrough: through, Segments: j.segments, Usage: j.stored.Usage, Checkpoint: j.stored.Checkpoint}
}
