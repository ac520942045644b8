package store

import (
	"bytes"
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
	err := s.quota.spend(ctx, key, s.quota.transcript, int64(headerSize+len(segment)), func() error {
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
		last, err := s.lastSegment(ctx, run)
		last = max(last, atLeast)
		for next := after + 1; err == nil && next <= last; next += parallelRequests {
			var segments []*pb.Segment
			segments, err = s.readSegments(ctx, run, next, min(parallelRequests, last-next+1))
			for _, segment := range segments {
				if !yield(segment, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s *Store) lastSegment(ctx context.Context, run Owner) (int64, error) {
	items, err := list(ctx, s.bucket, s.key(run, transcriptFolder))
	var last int64
	for _, item := range items {
		// Other names are no segments: a file system or a backup tool left them.
		if number, err := strconv.ParseInt(item.Name, 10, 64); err == nil {
			last = max(last, number)
		}
	}
	return last, err
}

func (s *Store) readSegments(ctx context.Context, run Owner, first, count int64) ([]*pb.Segment, error) {
	segments := make([]*pb.Segment, count)
	var reads errgroup.Group
	for i := range count {
		segments[i] = &pb.Segment{}
		reads.Go(func() error { return s.readMessage(ctx, s.segmentKey(run, first+i), segments[i]) })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return segments, nil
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
