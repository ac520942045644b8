package store_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"agentrun.dev/agentrun/internal/manager/store"
)

// smallVolume is a bucket of a given size.
type smallVolume struct {
	store.Bucket
	total store.Amount
}

func (v smallVolume) Space() (store.Space, error) {
	space := store.Space{Total: v.total, Free: v.total}
	return space, v.Walk(context.Background(), "cluster", func(item store.Item) {
		space.Free.Bytes -= item.Size
		space.Free.Files--
	})
}

func writeBlob(t *testing.T, s *store.Store, namespace, content string) error {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return s.WriteBlob(t.Context(), store.Owner{Namespace: namespace, UID: "run"}, id, int64(len(content)), strings.NewReader(content))
}

// walkedBucket counts how often a namespace is counted.
type walkedBucket struct {
	store.Bucket
	walks *atomic.Int32
}

func (b walkedBucket) Walk(ctx context.Context, folder string, visit func(store.Item)) error {
	b.walks.Add(1)
	return b.Bucket.Walk(ctx, folder, visit)
}

func TestANamespaceAtRestIsCountedOftenOnlyWhileItIsWarned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := walkedBucket{openBucket(t, "mem://"), new(atomic.Int32)}
		leader := store.New(bucket, "cluster", store.Limits{TreeFiles: 1000, Namespace: 1000})
		replica := store.New(bucket.Bucket, "cluster", store.Limits{TreeFiles: 1000})
		lowAfter := func(rest time.Duration) (low bool) {
			for range rest / (15 * time.Second) {
				time.Sleep(15 * time.Second)
				low = leader.Fullest(t.Context()).Low()
			}
			return low
		}
		must(t, writeBlob(t, leader, "team", "little"))
		if before := bucket.walks.Load(); lowAfter(4*time.Minute) || bucket.walks.Load() != before {
			t.Errorf("with little stored, it warns, or has counted %d more times", bucket.walks.Load()-before)
		}
		must(t, writeBlob(t, replica, "team", strings.Repeat("x", 700)))
		if !lowAfter(2 * time.Minute) {
			t.Error("another replica's write goes unnoticed")
		}
		must(t, bucket.RemoveAll(t.Context(), "cluster"))
		if lowAfter(30 * time.Second) {
			t.Error("the warning outlasts the deletion")
		}
	})
}

func TestANamespaceIsWarnedThenHeldThenRefusedAndLeavesRoomForOthers(t *testing.T) {
	for name, c := range map[string]struct {
		volume store.Amount
		limit  int64
	}{
		"as it fills a volume's bytes":       {volume: store.Amount{Bytes: 1000, Files: 1000}},
		"as it fills a volume's inodes":      {volume: store.Amount{Bytes: 1 << 20, Files: 100}},
		"as it reaches a limit, on a bucket": {limit: 800},
	} {
		t.Run(name, func(t *testing.T) {
			bucket := openBucket(t, "mem://")
			if c.limit == 0 {
				bucket = smallVolume{bucket, c.volume}
			}
			s := store.New(bucket, "cluster", store.Limits{TreeFiles: 1 << 20, Namespace: c.limit})
			var warnedAt, heldAt, written int
			var err error
			for ; err == nil && written < 100; written++ {
				if room := s.Room(t.Context(), "hog"); !room.Low() {
					warnedAt, heldAt = written+1, written+1
				} else if room.Shortage() == "" {
					heldAt = written + 1
				}
				err = writeBlob(t, s, "hog", fmt.Sprintf("%10d", written))
			}
			fails(t, err, store.ErrFull, "its share")
			if warnedAt < 45 || warnedAt > 50 || heldAt < 62 || heldAt > 66 || written > 82 {
				t.Errorf("of 100 parts, it was warned at %d, held at %d and refused at %d", warnedAt, heldAt, written)
			}
			must(t, errors.Join(writeBlob(t, s, "hog", fmt.Sprintf("%10d", 0)), writeBlob(t, s, "other", "small")))
			same(t, []string{s.Room(t.Context(), "other").Shortage()}, "")
		})
	}
}

func TestTheLastOfAVolumeIsKeptForTheRunsThatExist(t *testing.T) {
	bucket := smallVolume{openBucket(t, "mem://"), store.Amount{Bytes: 1000, Files: 1000}}
	must(t, bucket.Create(t.Context(), "cluster/runs/others/run/large", strings.NewReader(strings.Repeat("x", 910))))
	s := store.New(bucket, "cluster", roomy)
	same(t, []string{s.Room(t.Context(), "team").Shortage()}, "the store's volume is nearly full")
	must(t, writeBlob(t, s, "team", "small"))
}

type fullDisk struct{ store.Bucket }

func (fullDisk) Create(context.Context, string, io.Reader) error {
	return &fs.PathError{Op: "write", Err: syscall.ENOSPC}
}

func TestAFullDiskIsNamedAsSuch(t *testing.T) {
	fails(t, writeBlob(t, store.New(fullDisk{openBucket(t, "mem://")}, "cluster", roomy), "team", "x"), store.ErrFull, "no space")
}

func TestAnAnnouncedBlob(t *testing.T) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte("hello")))
	for name, c := range map[string]struct {
		size    int64
		content io.Reader
		want    error
	}{
		"is refused unread if it has no room": {101, iotest.ErrReader(io.ErrClosedPipe), store.ErrOverLimit},
		"is refused with other content":       {5, strings.NewReader("jello"), store.ErrWrongContent},
		"is refused if it is longer":          {4, strings.NewReader("hello"), store.ErrWrongContent},
		"is refused if it is shorter":         {6, strings.NewReader("hello"), store.ErrWrongContent},
	} {
		for _, address := range []string{"file://" + t.TempDir(), "mem://"} {
			t.Run(name, func(t *testing.T) {
				s := store.New(openBucket(t, address), "cluster", narrow)
				fails(t, s.WriteBlob(t.Context(), run, id, c.size, c.content), c.want, "")
				blobs, err := s.Blobs(t.Context(), run)
				must(t, err)
				same(t, []int{len(blobs)}, 0)
			})
		}
	}
}
