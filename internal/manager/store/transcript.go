package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strconv"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const transcriptFolder = "transcript"

// ErrSegmentTaken means that another execution has appended under that number.
var ErrSegmentTaken = errors.New("another execution has written this segment")

func (s *Store) segmentKey(run Owner, number int64) string {
	return s.key(run, transcriptFolder, fmt.Sprintf("%010d", number))
}

// AppendSegment stores an encoded segment under its number. A repeat succeeds.
func (s *Store) AppendSegment(ctx context.Context, run Owner, number int64, segment []byte) error {
	key := s.segmentKey(run, number)
	err := s.quota.spend(ctx, run, key, s.quota.transcript, int64(headerSize+len(segment)), func() error {
		return s.createRecord(ctx, key, segment)
	})
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	stored, err := s.readRecord(ctx, key)
	if err == nil && !bytes.Equal(stored, segment) {
		return ErrSegmentTaken
	}
	return err
}

// Segments yields a transcript's segments after the given number. It is known to
// have atLeast so many, so that a lost end is not taken for a shorter transcript.
func (s *Store) Segments(ctx context.Context, run Owner, after, atLeast int64) iter.Seq2[*pb.Segment, error] {
	return func(yield func(*pb.Segment, error) bool) {
		for encoded, err := range s.encodedSegments(ctx, run, after, atLeast) {
			var segment *pb.Segment
			if after++; err == nil {
				segment, err = s.decodeSegment(run, after, encoded)
			}
			if !yield(segment, err) || err != nil {
				return
			}
		}
	}
}

// encodedSegments holds only one batch at a time, so that many readers need little memory.
func (s *Store) encodedSegments(ctx context.Context, run Owner, after, atLeast int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		stored, err := s.listTranscript(ctx, run)
		last := max(stored.last, atLeast)
		for next := after + 1; err == nil && next <= last; {
			var segments [][]byte
			segments, err = s.readFrom(ctx, run, &stored.joined, stored.batch(next, last), last)
			for _, segment := range segments {
				if next++; !yield(segment, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// storedTranscript is what a listing shows of a transcript.
type storedTranscript struct {
	// sizes has the segments that are objects of their own.
	sizes  map[int64]int64
	joined joinedSpans
	last   int64
}

// listTranscript lists the joined segments last, so that none is missed while it is being joined.
func (s *Store) listTranscript(ctx context.Context, run Owner) (storedTranscript, error) {
	stored := storedTranscript{sizes: map[int64]int64{}}
	items, err := list(ctx, s.bucket, s.key(run, transcriptFolder))
	// Segments are removed only from a transcript that has some, and its first always stays.
	if err != nil || len(items) == 0 {
		return stored, err
	}
	for _, item := range items {
		// Other names are no segments: a file system or a backup tool left them.
		if number, err := strconv.ParseInt(item.Name, 10, 64); err == nil {
			stored.sizes[number], stored.last = item.Size, max(stored.last, number)
		}
	}
	stored.joined, err = s.listJoined(ctx, run)
	stored.last = max(stored.last, stored.joined.through())
	return stored, err
}

// batch returns the segments from first on that fit batchBytes, or that one alone.
func (t storedTranscript) batch(first, through int64) span {
	batch := span{first, first}
	for size := t.sizes[first]; batch.last < through; batch.last++ {
		next, single := t.sizes[batch.last+1]
		if size += next; !single || size > batchBytes {
			break
		}
	}
	return batch
}

// readFrom returns at least the first of the wanted segments. If that one has been joined,
// it returns the rest of its object instead, as far as through.
func (s *Store) readFrom(ctx context.Context, run Owner, known *joinedSpans, wanted span, through int64) ([][]byte, error) {
	joined, found := known.find(wanted.first)
	if !found {
		segments, err := s.readSingles(ctx, run, wanted)
		if !errors.Is(err, errMissing) {
			return segments, err
		}
		// They may have been joined since the listing.
		latest, listErr := s.listJoined(ctx, run)
		if joined, found = latest.find(wanted.first); !found {
			return nil, cmp.Or(listErr, err)
		}
		*known = latest
	}
	segments, err := s.readJoined(ctx, run, joined)
	if err != nil {
		return nil, err
	}
	return segments[wanted.first-joined.first : min(through, joined.last)-joined.first+1], nil
}

func (s *Store) readSingles(ctx context.Context, run Owner, wanted span) ([][]byte, error) {
	segments := make([][]byte, wanted.last-wanted.first+1)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelRequests)
	for i := range segments {
		reads.Go(func() (err error) {
			segments[i], err = s.readRecord(ctx, s.segmentKey(run, wanted.first+int64(i)))
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return segments, nil
}

func (s *Store) decodeSegment(run Owner, number int64, encoded []byte) (*pb.Segment, error) {
	segment := &pb.Segment{}
	if err := proto.Unmarshal(encoded, segment); err != nil {
		return nil, damaged(s.segmentKey(run, number), err)
	}
	return segment, nil
}

func (s *Store) readMessage(ctx context.Context, key string, message proto.Message) error {
	payload, err := s.readRecord(ctx, key)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(payload, message); err != nil {
		return damaged(key, err)
	}
	return nil
}
