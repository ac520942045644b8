package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

const statusFolder = "status"

// SavedStatus is a copy of a run's status, which backups of the cluster leave out.
type SavedStatus struct {
	// Name is the run's. Only a run of that name may be restored from this.
	Name string `json:"name"`
	// Cluster is the UID of the cluster that the run was in.
	Cluster string            `json:"cluster"`
	Time    time.Time         `json:"time"`
	Status  v1.AgentRunStatus `json:"status"`
}

// SaveStatus stores a status unless a later one is there, and then removes the earlier ones.
func (s *Store) SaveStatus(ctx context.Context, run Owner, saved *SavedStatus) error {
	revisions, err := s.statusRevisions(ctx, run)
	if err != nil {
		return err
	}
	if revision := saved.Status.Ledger.Revision; len(revisions) == 0 || slices.Max(revisions) < revision {
		payload, err := json.Marshal(saved)
		if err != nil {
			return err
		}
		if err := ignoreExisting(s.createRecord(ctx, s.statusKey(run, revision), payload)); err != nil {
			return err
		}
		revisions = append(revisions, revision)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, revision := range revisions[:len(revisions)-1] {
		if err := s.bucket.Remove(ctx, s.statusKey(run, revision)); err != nil {
			return err
		}
	}
	return nil
}

// LoadStatus returns the latest status that was saved of a run, or nil.
func (s *Store) LoadStatus(ctx context.Context, run Owner) (*SavedStatus, error) {
	for {
		revisions, err := s.statusRevisions(ctx, run)
		if len(revisions) == 0 || err != nil {
			return nil, err
		}
		key := s.statusKey(run, slices.Max(revisions))
		payload, err := s.readRecord(ctx, key)
		if errors.Is(err, errMissing) && ctx.Err() == nil {
			// A later one has replaced it since the listing.
			continue
		}
		if err != nil {
			return nil, err
		}
		var saved SavedStatus
		if err := json.Unmarshal(payload, &saved); err != nil {
			return nil, damaged(key, err)
		}
		return &saved, nil
	}
}

func (s *Store) statusKey(run Owner, revision int64) string {
	return s.key(run, statusFolder, fmt.Sprintf("%012d", revision))
}

// statusRevisions lists the saved revisions, oldest first.
func (s *Store) statusRevisions(ctx context.Context, run Owner) ([]int64, error) {
	items, err := list(ctx, s.bucket, s.key(run, statusFolder))
	var revisions []int64
	for _, item := range items {
		if revision, err := strconv.ParseInt(item.Name, 10, 64); err == nil && s.statusKey(run, revision) == s.key(run, statusFolder, item.Name) {
			revisions = append(revisions, revision)
		}
	}
	return revisions, err
}
