package store

import (
	"context"
	"errors"
	"io/fs"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// LastSegment returns the number of a transcript's last segment, given that it has
// atLeast so many. It lists nothing, so its cost does not grow with the transcript.
func (s *Store) LastSegment(ctx context.Context, run Owner, atLeast int64) (int64, error) {
	last := atLeast
	for step := int64(1); step > 0; {
		switch stored, err := s.hasSegment(ctx, run, last+step); {
		case err != nil:
			return 0, err
		case stored:
			last, step = last+step, step*2
		default:
			step /= 2
		}
	}
	return last, nil
}

func (s *Store) hasSegment(ctx context.Context, run Owner, number int64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reader, err := s.bucket.Open(ctx, s.segmentKey(run, number))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, reader.Close()
}

// SegmentsAfter returns the first few segments after one number and through another.
func (s *Store) SegmentsAfter(ctx context.Context, run Owner, after, through int64) ([]*pb.Segment, error) {
	return s.readSegments(ctx, run, after+1, min(parallelRequests, through-after))
}

// TailStart returns the highest number that leaves so many entries in the segments
// after it, through another number. It goes no lower than floor.
func (s *Store) TailStart(ctx context.Context, run Owner, floor, through, entries int64) (int64, error) {
	for entries > 0 && through > floor {
		segments, err := s.SegmentsAfter(ctx, run, max(floor, through-parallelRequests), through)
		if err != nil {
			return 0, err
		}
		for i := len(segments) - 1; i >= 0 && entries > 0; i-- {
			entries -= int64(len(segments[i].GetEntries()))
			through--
		}
	}
	return through, nil
}
