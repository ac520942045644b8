package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
)

// Identity returns a random id that the store gets on first use. Replicas that
// read the same id share a store.
func (s *Store) Identity(ctx context.Context) (string, error) {
	folder := path.Join(s.cluster, "identity")
	key := path.Join(folder, "id")
	// Reading first lets a manager start on a store that is full.
	if id, err := s.readRecord(ctx, key); !errors.Is(err, errMissing) {
		return string(id), err
	}
	if err := ignoreExisting(s.createRecord(ctx, key, []byte(rand.Text()))); err != nil {
		return "", err
	}
	switch err := s.createRecord(ctx, key, []byte(rand.Text())); {
	case err == nil:
		return "", errors.Join(ErrOverwrites, s.bucket.RemoveAll(ctx, folder))
	case !errors.Is(err, fs.ErrExist):
		return "", err
	}
	id, err := s.readRecord(ctx, key)
	return string(id), err
}

// ErrNeverUsed marks a folder that no cluster has used.
var ErrNeverUsed = errors.New("no cluster has used a folder of that name in this store")

// ExistingIdentity is Identity for a store that must have been used before.
func (s *Store) ExistingIdentity(ctx context.Context) (string, error) {
	id, err := s.readRecord(ctx, path.Join(s.cluster, "identity", "id"))
	if errors.Is(err, errMissing) {
		return "", ErrNeverUsed
	}
	return string(id), err
}

// ErrOverwrites marks a store that is unfit for use.
var ErrOverwrites = errors.New("the store ignores conditional writes (If-None-Match), so it cannot fence off an old worker")
