// Package store keeps what is too bulky for etcd: transcripts, inboxes and the
// blobs of checkpoints. Objects are written once, and checked on every read.
//
// A run's objects stand under <cluster>/runs/<namespace>/<UID>/.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"k8s.io/utils/lru"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

const (
	// parallelRequests hides a remote bucket's latency.
	parallelRequests = 16
	// requestTimeout turns a hanging bucket into an error that status can show.
	requestTimeout = 15 * time.Second
	// listTimeout is longer, since a listing takes a request for each thousand objects.
	listTimeout = 2 * requestTimeout
)

// ErrDamaged marks stored data that is missing, torn, corrupt or of a newer format.
var ErrDamaged = errors.New("stored data cannot be read")

// Store is one cluster's part of a bucket.
type Store struct {
	bucket  Bucket
	cluster string
	quota   *quota
	shares  *shares
	spools  *semaphore.Weighted
	// storedBatches holds, for an Owner, the last carried batch that this process has stored.
	storedBatches *lru.Cache
}

// New returns the store of the cluster with this id. It never touches another cluster's objects.
func New(bucket Bucket, cluster string, limits Limits) *Store {
	s := &Store{bucket: bucket, cluster: cluster, spools: semaphore.NewWeighted(spoolBytes), storedBatches: lru.New(rememberedBatches)}
	s.shares = &shares{bucket: bucket, limit: limits.Namespace, counts: map[string]*count{}, folder: func(namespace string) string {
		return s.key(Owner{Namespace: namespace})
	}}
	s.quota = newQuota(s, limits)
	return s
}

// Forget drops what is remembered to speed a run's writes up, once it has no worker.
func (s *Store) Forget(run Owner) {
	s.quota.forget(run, s.quota.transcript)
	s.storedBatches.Remove(run)
}

// Owner identifies the run that objects belong to.
type Owner struct {
	Namespace string
	UID       types.UID
}

// OwnerOf identifies a run, also after a restore has given it another UID.
func OwnerOf(run *v1.AgentRun) Owner {
	return Owner{Namespace: run.Namespace, UID: agentrun.ID(run)}
}

// Cause is the innermost message of a store's error. It leaves out the names and
// request ids that differ with each attempt, and would keep a status changing.
func Cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func (s *Store) key(owner Owner, parts ...string) string {
	return path.Join(s.cluster, "runs", owner.Namespace, string(owner.UID), path.Join(parts...))
}

// Namespaces lists the namespaces that have stored data.
func (s *Store) Namespaces(ctx context.Context) ([]string, error) {
	return listNames[string](ctx, s.bucket, s.key(Owner{}))
}

// Owners lists the runs of a namespace that have stored data.
func (s *Store) Owners(ctx context.Context, namespace string) ([]types.UID, error) {
	owners, err := listNames[types.UID](ctx, s.bucket, s.key(Owner{Namespace: namespace}))
	return slices.DeleteFunc(owners, func(uid types.UID) bool { return uid == preparedFolder }), err
}

// Remove deletes all that a run has stored.
func (s *Store) Remove(ctx context.Context, owner Owner) error {
	return s.bucket.RemoveAll(ctx, s.key(owner))
}

func listNames[N ~string](ctx context.Context, bucket Bucket, folder string) ([]N, error) {
	items, err := list(ctx, bucket, folder)
	names := make([]N, len(items))
	for i, item := range items {
		names[i] = N(item.Name)
	}
	return names, err
}

func list(ctx context.Context, bucket Bucket, folder string) ([]Item, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return bucket.List(ctx, folder)
}

func (s *Store) createRecord(ctx context.Context, key string, payload []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.bucket.Create(ctx, key, bytes.NewReader(seal(payload)))
}

// readRecord reads a record that must be there.
func (s *Store) readRecord(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reader, err := s.bucket.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(key, errMissing)
	}
	if err != nil {
		return nil, err
	}
	record, err := io.ReadAll(reader)
	if err := errors.Join(err, reader.Close()); err != nil {
		return nil, err
	}
	payload, err := unseal(record)
	if err != nil {
		return nil, damaged(key, err)
	}
	return payload, nil
}

var errMissing = errors.New("it is missing")

func damaged(key string, cause error) error {
	return fmt.Errorf("%w: %s: %w", ErrDamaged, key, cause)
}

// ignoreExisting is for objects that are named by their content.
func ignoreExisting(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
