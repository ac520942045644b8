package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const pinFolder = "pins"

// Blobs lists a tree's blobs by id.
func (s *Store) Blobs(ctx context.Context, tree Owner) (map[string]Item, error) {
	items, err := list(ctx, s.bucket, s.key(tree, blobFolder))
	blobs := make(map[string]Item, len(items))
	for _, item := range items {
		if blobID.MatchString(item.Name) {
			blobs[item.Name] = item
		}
	}
	return blobs, err
}

// RemoveBlobs removes blobs of a tree, one after the other.
func (s *Store) RemoveBlobs(ctx context.Context, tree Owner, ids []string) error {
	if len(ids) > 0 {
		defer s.quota.forget(tree, s.quota.blobs)
	}
	for _, id := range ids {
		if err := s.removeObject(ctx, s.key(tree, blobFolder, id)); err != nil {
			return err
		}
	}
	return nil
}

// Pin keeps a checkpoint for another run of its tree, until that reader has ended a turn.
type Pin struct {
	Reader     types.UID
	Turn       int32
	Checkpoint string
	// Made is set by Pins.
	Made time.Time
}

func (s *Store) pinKey(tree Owner, pin Pin) string {
	return s.key(tree, pinFolder, fmt.Sprintf("%s_%d_%s", pin.Reader, pin.Turn, pin.Checkpoint))
}

// AddPin stores a pin. It holds only if the checkpoint is still needed afterwards for another reason.
func (s *Store) AddPin(ctx context.Context, tree Owner, pin Pin) error {
	if !blobID.MatchString(pin.Checkpoint) {
		return errors.New("a checkpoint's id is malformed")
	}
	return ignoreExisting(s.createRecord(ctx, s.pinKey(tree, pin), nil))
}

// RemovePin removes a pin.
func (s *Store) RemovePin(ctx context.Context, tree Owner, pin Pin) error {
	return s.removeObject(ctx, s.pinKey(tree, pin))
}

// Pins lists a tree's pins.
func (s *Store) Pins(ctx context.Context, tree Owner) ([]Pin, error) {
	items, err := list(ctx, s.bucket, s.key(tree, pinFolder))
	var pins []Pin
	for _, item := range items {
		if parts := strings.Split(item.Name, "_"); len(parts) == 3 {
			if turn, err := strconv.ParseInt(parts[1], 10, 32); err == nil {
				pins = append(pins, Pin{Reader: types.UID(parts[0]), Turn: int32(turn), Checkpoint: parts[2], Made: item.Modified})
			}
		}
	}
	return pins, err
}

// IsMissing reports whether the damage that err names is that an object does not exist.
func IsMissing(err error) bool { return errors.Is(err, errMissing) }
