package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const inboxFolder = "inbox"

// AddInputs stores a batch of inputs after the one named head, and returns the new
// head. Batches are named by their hash, so writers that race overwrite nothing:
// the one whose head reaches the run's status wins.
func (s *Store) AddInputs(ctx context.Context, run Owner, head string, inputs []*pb.Input) (string, error) {
	if err := s.keepAttachments(ctx, run, inputs); err != nil {
		return "", err
	}
	batch, err := proto.Marshal(&pb.InputBatch{Previous: head, Inputs: inputs})
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(batch)
	name := hex.EncodeToString(sum[:16])
	return name, ignoreExisting(s.createRecord(ctx, s.key(run, inboxFolder, name), batch))
}

// Inputs returns, in order, the inputs after the given number in the inbox that ends at head.
func (s *Store) Inputs(ctx context.Context, run Owner, head string, after int64) ([]*pb.Input, error) {
	var inputs []*pb.Input
	for head != "" {
		var batch pb.InputBatch
		if err := s.readMessage(ctx, s.key(run, inboxFolder, head), &batch); err != nil {
			return nil, err
		}
		head = batch.GetPrevious()
		for _, input := range slices.Backward(batch.GetInputs()) {
			if input.GetNumber() > after {
				inputs = append(inputs, input)
			}
			if input.GetNumber() <= after+1 {
				head = ""
			}
		}
	}
	slices.Reverse(inputs)
	return inputs, nil
}
