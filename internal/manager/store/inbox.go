package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	inboxFolder       = "inbox"
	rememberedBatches = 4096
)

// AddInputs makes a batch of inputs the inbox's head. A small one is only put into the inbox, to
// travel with the run's status, which spares a wake the store's round trip. Batches are named by
// their hash, so writers that race overwrite nothing: the one whose head reaches the status wins.
func (s *Store) AddInputs(ctx context.Context, run Owner, inbox *v1.Inbox, inputs []*pb.Input) error {
	// The new batch takes the carried one's place, and names it.
	if err := s.StoreCarried(ctx, run, *inbox); err != nil {
		return err
	}
	if err := s.keepAttachments(ctx, run, inputs); err != nil {
		return err
	}
	batch, err := proto.Marshal(&pb.InputBatch{Previous: inbox.Head, Inputs: inputs})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(batch)
	inbox.Head, inbox.Carried = hex.EncodeToString(sum[:16]), batch
	if len(batch) <= v1.MaxCarriedBytes {
		return nil
	}
	inbox.Carried = nil
	return ignoreExisting(s.createRecord(ctx, s.key(run, inboxFolder, inbox.Head), batch))
}

// StoreCarried stores the batch that an inbox carries, if it has one.
func (s *Store) StoreCarried(ctx context.Context, run Owner, inbox v1.Inbox) error {
	if s.HasHead(run, inbox) {
		return nil
	}
	key := s.key(run, inboxFolder, inbox.Head)
	if err := ignoreExisting(s.createRecord(ctx, key, inbox.Carried)); err != nil {
		return err
	}
	s.storedBatches.Add(run, inbox.Head)
	return nil
}

// HasHead reports whether an inbox's last batch is known to be stored, and so need not be carried.
func (s *Store) HasHead(run Owner, inbox v1.Inbox) bool {
	if inbox.Carried == nil {
		return true
	}
	stored, _ := s.storedBatches.Get(run)
	return stored == inbox.Head
}

// Inputs returns, in order, an inbox's inputs after the given number.
func (s *Store) Inputs(ctx context.Context, run Owner, inbox v1.Inbox, after int64) ([]*pb.Input, error) {
	var inputs []*pb.Input
	for head := inbox.Head; head != ""; {
		var batch pb.InputBatch
		if key := s.key(run, inboxFolder, head); head != inbox.Head || inbox.Carried == nil {
			if err := s.readMessage(ctx, key, &batch); err != nil {
				return nil, err
			}
		} else if err := proto.Unmarshal(inbox.Carried, &batch); err != nil {
			return nil, damaged(key, err)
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
