package store

import (
	"context"
	"crypto/rand"
	"errors"
	"path"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// UsageMonth names the usage records of one namespace and month. They stand under
// <cluster>/usage/<namespace>/<month>/, apart from the runs, which they outlive.
type UsageMonth struct {
	Namespace string
	// Month is as 2006-01.
	Month string
}

func (s *Store) usageKey(month UsageMonth, batch string) string {
	return path.Join(s.cluster, "usage", month.Namespace, month.Month, batch)
}

// UsageNamespaces lists the namespaces that have usage records.
func (s *Store) UsageNamespaces(ctx context.Context) ([]string, error) {
	return listNames[string](ctx, s.bucket, s.usageKey(UsageMonth{}, ""))
}

// UsageMonths lists, in order, the months for which a namespace has usage records.
func (s *Store) UsageMonths(ctx context.Context, namespace string) ([]string, error) {
	return listNames[string](ctx, s.bucket, s.usageKey(UsageMonth{Namespace: namespace}, ""))
}

// UsageBatches lists a month's batches.
func (s *Store) UsageBatches(ctx context.Context, month UsageMonth) ([]Item, error) {
	return list(ctx, s.bucket, s.usageKey(month, ""))
}

// AddUsage stores records as one batch, and returns its name.
func (s *Store) AddUsage(ctx context.Context, month UsageMonth, records []*pb.UsageRecord) (string, error) {
	name := rand.Text()
	return name, s.createMessage(ctx, s.usageKey(month, name), &pb.UsageBatch{Records: records})
}

// ReadUsage returns a batch's records, or that it has been removed.
func (s *Store) ReadUsage(ctx context.Context, month UsageMonth, name string) (records []*pb.UsageRecord, removed bool, err error) {
	var batch pb.UsageBatch
	if err = s.readMessage(ctx, s.usageKey(month, name), &batch); errors.Is(err, errMissing) {
		return nil, true, nil
	}
	return batch.GetRecords(), false, err
}

// RemoveUsage removes a batch whose records another one holds.
func (s *Store) RemoveUsage(ctx context.Context, month UsageMonth, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.bucket.Remove(ctx, s.usageKey(month, name))
}
