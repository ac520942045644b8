package store

import (
	"context"
	"errors"
	"io/fs"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// JoinedThrough returns the number of a transcript's last joined segment, or zero.
func (s *Store) JoinedThrough(ctx context.Context, run Owner) (int64, error) {
	joined, err := s.listJoined(ctx, run)
	return joined.through(), err
}

// LastSegment returns the number of a transcript's last segment, given that it has
// atLeast so many, among them all that are joined. It lists nothing, so its cost does
// not grow with the transcript.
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
	if through <= after {
		return nil, nil
	}
	joined, err := s.listJoined(ctx, run)
	if err != nil {
		return nil, err
	}
	encoded, err := s.readFrom(ctx, run, &joined, span{after + 1, min(after+parallelRequests, through)}, through)
	segments := make([]*pb.Segment, len(encoded))
	for i := 0; i < len(encoded) && err == nil; i++ {
		segments[i], err = s.decodeSegment(run, after+1+int64(i), encoded[i])
	}
	return segments, err
}

// TailStart returns the highest number that leaves so many entries in the segments
// after it, through another number. It goes no lower than floor.
func (s *Store) TailStart(ctx context.Context, run Owner, floor, through, entries int64) (int64, error) {
	for entries > 0 && through > floor {
		var segments []*pb.Segment
		for after := max(floor, through-parallelRequests); after < through; {
			more, err := s.SegmentsAfter(ctx, run, after, through)
			if err != nil {
				return 0, err
			}
			segments, after = append(segments, more...), after+int64(len(more))
		}
		for i := len(segments) - 1; i >= 0 && entries > 0; i-- {
			entries -= int64(len(segments[i].GetEntries()))
			through--
		}
	}
	return through, nil
}
