package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A namespace's share is a part of what it holds plus what is free. However many
// namespaces fill their shares, each therefore leaves some room for the next.
const (
	sharePercent = 80
	// From these parts of its share, a namespace is warned, and its new runs are held.
	warnPercent = 60
	holdPercent = 80
	// With less of the volume free than these parts, all are warned, and all new runs are held.
	lowPercent       = 25
	headroomPercent  = 10
	maxHeadroomBytes = 5 << 30

	// A count of a namespace is good for this long, and for this many times as long as it took.
	minCountLifetime = 5 * time.Second
	countLifetimes   = 50
	// restingCountLifetime is how much longer it is good for the metrics, while it warns of nothing.
	restingCountLifetime = 5 * time.Minute
	// firstCountPatience bounds how long a caller waits for a namespace that was never counted.
	firstCountPatience = time.Second
	countTimeout       = 10 * time.Minute
)

// ErrFull refuses a write that can succeed once something has been deleted.
var ErrFull = errors.New("the store is full")

// Room is how a namespace stands in the store. A part of Share that is zero has no limit.
type Room struct {
	Volume      Space
	Used, Share Amount
}

// ShareUsed is the part of its share that the namespace holds, in bytes or files, whichever is more.
func (r Room) ShareUsed() float64 {
	part := func(used, share int64) float64 {
		if share == 0 {
			return 0
		}
		return float64(used) / float64(share)
	}
	return max(part(r.Used.Bytes, r.Share.Bytes), part(r.Used.Files, r.Share.Files))
}

func (r Room) nearsShare() bool { return r.ShareUsed()*100 >= warnPercent }

// Low reports whether it is time to warn.
func (r Room) Low() bool {
	total, free := r.Volume.Total, r.Volume.Free
	return r.nearsShare() || free.Bytes < percent(total.Bytes, lowPercent) || free.Files < percent(total.Files, lowPercent)
}

// Shortage says why the namespace may start no run, and is empty if it may. It holds
// no figure that changes, since it goes into a status.
func (r Room) Shortage() string {
	total, free := r.Volume.Total, r.Volume.Free
	switch {
	case r.ShareUsed()*100 >= holdPercent:
		return "this namespace has nearly filled its share of the store"
	case free.Bytes < min(percent(total.Bytes, headroomPercent), maxHeadroomBytes), free.Files < percent(total.Files, headroomPercent):
		return "the store's volume is nearly full"
	}
	return ""
}

func percent(whole, part int64) int64 { return int64(float64(whole) * float64(part) / 100) }

func newRoom(volume Space, used Amount, limit int64) Room {
	room := Room{Volume: volume, Used: used, Share: Amount{Bytes: limit}}
	if volume.Total.Bytes > 0 {
		share := max(percent(used.Bytes+volume.Free.Bytes, sharePercent), 1)
		room.Share.Bytes = min(cmp.Or(limit, share), share)
	}
	if volume.Total.Files > 0 {
		room.Share.Files = max(percent(used.Files+volume.Free.Files, sharePercent), 1)
	}
	return room
}

// shares keeps count of what namespaces hold. Each replica counts for itself.
type shares struct {
	bucket Bucket
	limit  int64
	folder func(namespace string) string

	mu     sync.Mutex
	counts map[string]*count
}

type count struct {
	used Amount
	// staleAt is zero while a count is under way.
	staleAt time.Time
	// known is closed once the first count has ended.
	known chan struct{}
}

// Room returns how a namespace stands. What it holds is counted, in the background, only
// while that could matter, and is otherwise given as zero.
func (s *Store) Room(ctx context.Context, namespace string) Room {
	return s.shares.room(ctx, namespace, 0)
}

// room gives the state as it would be with so many more bytes.
func (s *shares) room(ctx context.Context, namespace string, more int64) Room {
	// A volume that cannot be measured fails its writes too, with a better error.
	volume, _ := s.bucket.Space()
	if volume.Total.Bytes > 0 {
		volume.Free.Bytes = max(volume.Free.Bytes-more, 0)
	}
	everything := Amount{Bytes: volume.Total.Bytes - volume.Free.Bytes, Files: volume.Total.Files - volume.Free.Files}
	if s.limit == 0 && !newRoom(volume, everything, 0).nearsShare() {
		return newRoom(volume, Amount{}, 0)
	}
	used := s.used(ctx, namespace)
	used.Bytes += more
	return newRoom(volume, used, s.limit)
}

// admit refuses bytes that would take a namespace past its share.
func (s *shares) admit(ctx context.Context, namespace string, bytes int64) error {
	if s.room(ctx, namespace, bytes).ShareUsed() > 1 {
		return fullError("this namespace has filled its share of the store")
	}
	return nil
}

// fullError is an ErrFull that wraps nothing, so that Cause keeps its words.
type fullError string

func (e fullError) Error() string      { return fmt.Sprintf("%v: %s", ErrFull, string(e)) }
func (fullError) Is(target error) bool { return target == ErrFull }

func (s *shares) used(ctx context.Context, namespace string) Amount {
	s.mu.Lock()
	c := s.counts[namespace]
	if c == nil {
		c = &count{staleAt: time.Unix(0, 0), known: make(chan struct{})}
		s.counts[namespace] = c
	}
	if !c.staleAt.IsZero() && time.Now().After(c.staleAt) {
		c.staleAt = time.Time{}
		go s.recount(context.WithoutCancel(ctx), namespace, c)
	}
	s.mu.Unlock()

	select {
	case <-c.known:
	case <-time.After(firstCountPatience):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return c.used
}

func (s *shares) recount(ctx context.Context, namespace string, c *count) {
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	began := time.Now()
	used, _, err := s.measure(ctx, namespace)
	s.mu.Lock()
	defer s.mu.Unlock()
	c.staleAt = time.Now().Add(minCountLifetime)
	if err == nil {
		c.used, c.staleAt = used, c.staleAt.Add(min(countLifetimes*time.Since(began), countTimeout))
	}
	select {
	case <-c.known:
	default:
		close(c.known)
	}
}

// wrote counts a new object at once, so that a burst cannot outrun the next count.
func (s *shares) wrote(namespace string, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.counts[namespace]; c != nil {
		c.used.Bytes += bytes
		c.used.Files++
	}
}

func (s *shares) measure(ctx context.Context, namespace string) (all Amount, byOwner map[types.UID]Amount, err error) {
	byOwner = map[types.UID]Amount{}
	err = s.bucket.Walk(ctx, s.folder(namespace), func(item Item) {
		uid, _, _ := strings.Cut(item.Name, "/")
		own := byOwner[types.UID(uid)]
		byOwner[types.UID(uid)] = Amount{Bytes: own.Bytes + item.Size, Files: own.Files + 1}
		all = Amount{Bytes: all.Bytes + item.Size, Files: all.Files + 1}
	})
	return all, byOwner, err
}

// Measure counts now what a namespace holds, and each of its owners.
func (s *Store) Measure(ctx context.Context, namespace string) (Room, map[types.UID]Amount, error) {
	volume, err := s.bucket.Space()
	if err != nil {
		return Room{}, nil, err
	}
	used, byOwner, err := s.shares.measure(ctx, namespace)
	return newRoom(volume, used, s.shares.limit), byOwner, err
}

// Fullest returns the room of the namespace that holds the most of its share, of those
// that have been counted. Without any, it has only the volume.
func (s *Store) Fullest(ctx context.Context) Room {
	volume, _ := s.bucket.Space()
	room, fullest, staleAt := Room{Volume: volume}, "", time.Time{}
	s.shares.mu.Lock()
	for namespace, c := range s.shares.counts {
		if counted := newRoom(volume, c.used, s.shares.limit); counted.ShareUsed() > room.ShareUsed() {
			room, fullest, staleAt = counted, namespace, c.staleAt
		}
	}
	s.shares.mu.Unlock()
	// A deletion must end a warning soon, even if the namespace does nothing more. Without a
	// warning, only another replica's writes could be missed, and a manager at rest should rest.
	if fullest != "" && (room.nearsShare() || time.Since(staleAt) > restingCountLifetime) {
		s.shares.used(ctx, fullest)
	}
	return room
}
