package store

import (
	"context"
	"errors"
	"io/fs"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	planRecord    = "handoff/plan"
	receiptRecord = "handoff/receipt"
	// copiedSegmentBytes joins a source's many small segments, since each write is synced.
	copiedSegmentBytes = 1 << 20
)

// HandOver gives a run its own copy of a source's transcript and files. It can be
// repeated after a crash at any point: the first plan that was stored counts, so
// makePlan is called only until there is one.
func (s *Store) HandOver(ctx context.Context, run Owner, makePlan func() (*pb.HandoffPlan, error)) (*pb.HandoffReceipt, error) {
	plan, err := once(ctx, s, s.key(run, planRecord), makePlan)
	if err != nil {
		return nil, err
	}
	return once(ctx, s, s.key(run, receiptRecord), func() (*pb.HandoffReceipt, error) { return s.carryOut(ctx, run, plan) })
}

// once returns the record under a key, after creating it if there is none.
func once[T any, M interface {
	*T
	proto.Message
}](ctx context.Context, s *Store, key string, create func() (M, error)) (M, error) {
	stored := M(new(T))
	if err := s.readMessage(ctx, key, stored); !errors.Is(err, errMissing) {
		return stored, err
	}
	created, err := create()
	if err != nil {
		return nil, err
	}
	if err := s.createMessage(ctx, key, created); !errors.Is(err, fs.ErrExist) {
		return created, err
	}
	return stored, s.readMessage(ctx, key, stored)
}

func (s *Store) createMessage(ctx context.Context, key string, message proto.Message) error {
	payload, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return s.createRecord(ctx, key, payload)
}

func (s *Store) carryOut(ctx context.Context, run Owner, plan *pb.HandoffPlan) (*pb.HandoffReceipt, error) {
	var closing pb.Segment
	if err := proto.Unmarshal(plan.GetClosing(), &closing); err != nil {
		return nil, damaged(s.key(run, planRecord), err)
	}
	receipt := &pb.HandoffReceipt{}
	for _, entry := range closing.GetEntries() {
		receipt.Handoff = entry.GetHandoff()
	}

	blobs := Owner{Namespace: run.Namespace, UID: types.UID(plan.GetBlobOwner())}
	for _, id := range []string{receipt.GetHandoff().GetSnapshot().GetPackBlob(), receipt.GetHandoff().GetAgentSession().GetFileBlob()} {
		if id == "" {
			continue
		}
		if err := s.duplicateBlob(ctx, blobs, run, id); err != nil {
			return nil, err
		}
	}
	// Without a merge log, its copy has the id that the transcript names.
	if id := plan.GetSessionCheckpoint(); id != "" {
		if _, err := s.copyCheckpoint(ctx, blobs, run, id); err != nil {
			return nil, err
		}
	}
	var err error
	if plan.GetCheckpoint() != "" {
		if receipt.Checkpoint, err = s.copyCheckpoint(ctx, blobs, run, plan.GetCheckpoint()); err != nil {
			return nil, err
		}
	}
	source := Owner{Namespace: run.Namespace, UID: types.UID(plan.GetTranscriptOwner())}
	if err := s.inheritAttachments(ctx, source, run); err != nil {
		return nil, err
	}
	receipt.Segments, err = s.copyTranscript(ctx, source, run, plan)
	return receipt, err
}

// copyTranscript returns how many segments the copy has. Encoded segments are
// joined end to end, which keeps their entries byte for byte.
func (s *Store) copyTranscript(ctx context.Context, source, run Owner, plan *pb.HandoffPlan) (int64, error) {
	var joined []byte
	number := int64(1)
	left := plan.GetSegments()
	for segment, err := range s.encodedSegments(ctx, source, 0, left) {
		if left--; left < 0 {
			break
		}
		if err != nil {
			return 0, err
		}
		if len(joined) > 0 && len(joined)+len(segment) > copiedSegmentBytes {
			if err := s.AppendSegment(ctx, run, number, joined); err != nil {
				return 0, err
			}
			joined, number = nil, number+1
		}
		joined = append(joined, segment...)
	}
	return number, s.AppendSegment(ctx, run, number, append(joined, plan.GetClosing()...))
}
