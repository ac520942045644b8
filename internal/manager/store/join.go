package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// joinedFolder holds objects named <first>-<last>, each with those segments byte for
	// byte and a length before each. They count before the single segments.
	joinedFolder = "joined"
	joinedName   = "%010d-%010d"
	// batchBytes is about how much of a transcript is joined, or read, at one time.
	batchBytes = 1 << 20
	// MinJoined is the fewest segments that are worth joining.
	MinJoined = 8
)

// span is the segments from first through last.
type span struct{ first, last int64 }

func (s span) holds(number int64) bool { return s.first <= number && number <= s.last }

func (s *Store) joinedKey(run Owner, joined span) string {
	return s.key(run, joinedFolder, fmt.Sprintf(joinedName, joined.first, joined.last))
}

// joinedSpans may overlap, if two managers joined at once. They then hold the same bytes.
type joinedSpans []span

func (s *Store) listJoined(ctx context.Context, run Owner) (joinedSpans, error) {
	items, err := list(ctx, s.bucket, s.key(run, joinedFolder))
	var spans joinedSpans
	for _, item := range items {
		var joined span
		if _, err := fmt.Sscanf(item.Name, "%d-%d", &joined.first, &joined.last); err == nil && item.Name == fmt.Sprintf(joinedName, joined.first, joined.last) {
			spans = append(spans, joined)
		}
	}
	return spans, err
}

func (j joinedSpans) find(number int64) (span, bool) {
	if i := slices.IndexFunc(j, func(joined span) bool { return joined.holds(number) }); i >= 0 {
		return j[i], true
	}
	return span{}, false
}

func (j joinedSpans) through() (last int64) {
	for _, joined := range j {
		last = max(last, joined.last)
	}
	return last
}

func (s *Store) readJoined(ctx context.Context, run Owner, joined span) ([][]byte, error) {
	key := s.joinedKey(run, joined)
	payload, err := s.readRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	var segments [][]byte
	for len(payload) > 0 {
		segment, size := protowire.ConsumeBytes(payload)
		if size < 0 {
			return nil, damaged(key, protowire.ParseError(size))
		}
		segments, payload = append(segments, segment), payload[size:]
	}
	if int64(len(segments)) != joined.last-joined.first+1 {
		return nil, damaged(key, errors.New("it holds other segments than its name says"))
	}
	return segments, nil
}

// JoinSegments puts a transcript's segments, through one that its status counts, into few
// objects. It may be cut off at any point, or run on two replicas at once: a segment's own
// object is removed only after a joined one has been read back with it inside.
func (s *Store) JoinSegments(ctx context.Context, run Owner, through int64) error {
	stored, err := s.listTranscript(ctx, run)
	if err != nil {
		return err
	}
	defer s.quota.forget(run, s.quota.transcript)
	for next := stored.joined.through() + 1; through-next+1 >= MinJoined; {
		joined := stored.batch(next, through)
		segments, err := s.readSingles(ctx, run, joined)
		if err != nil {
			return err
		}
		var payload []byte
		for _, segment := range segments {
			payload = protowire.AppendBytes(payload, segment)
		}
		if err := ignoreExisting(s.createRecord(ctx, s.joinedKey(run, joined), payload)); err != nil {
			return err
		}
		if err := s.removeSingles(ctx, run, joined, stored); err != nil {
			return err
		}
		next = joined.last + 1
	}
	for _, joined := range stored.joined {
		if stored.hasLeftovers(joined) {
			if err := s.removeSingles(ctx, run, joined, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasLeftovers reports whether removeSingles may have been cut off in a span.
func (t storedTranscript) hasLeftovers(joined span) bool {
	_, last := t.sizes[joined.last]
	return last
}

// removeSingles goes from first to last, so that what a crash leaves is at the span's end.
//
// It keeps a transcript's first segment, and each that starts an execution. That one's key
// fences off the previous worker, whose next append must find it taken however late it comes.
func (s *Store) removeSingles(ctx context.Context, run Owner, joined span, stored storedTranscript) error {
	segments, err := s.readJoined(ctx, run, joined)
	if err != nil {
		return err
	}
	for i, encoded := range segments {
		number := joined.first + int64(i)
		var segment pb.Segment
		if _, single := stored.sizes[number]; !single || number == 1 || proto.Unmarshal(encoded, &segment) != nil || slices.ContainsFunc(segment.GetEntries(), startsExecution) {
			continue
		}
		if err := s.removeObject(ctx, s.segmentKey(run, number)); err != nil {
			return err
		}
	}
	return nil
}

func startsExecution(entry *pb.Entry) bool { return entry.GetExecutionStarted() != nil }

func (s *Store) removeObject(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.bucket.Remove(ctx, key)
}
