// Package follow lists objects and then tells of their changes, across any break
// in the connection to the API server.
//
// client-go's Reflector backs off, and never reports a refusal. Measured after an outage
// of a minute, it left a person's view stale for another 7 to 34 seconds. This takes one at most.
package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// retryInterval is the pause before listing again.
const retryInterval = time.Second

// ErrStop lets a receiver end the following without an error.
var ErrStop = errors.New("stop following")

// Update is what has happened since the one before. In the first, every object has changed.
type Update[T client.Object] struct{ Changed, Deleted []T }

// Follow calls receive until that fails or ctx ends. It fails itself if the first
// listing does, or if it is refused.
func (q Query[T]) Follow(ctx context.Context, receive func(Update[T]) error) error {
	return (&follower[T]{Query: q, receive: receive}).run(ctx)
}

// Snapshots is Follow for a receiver that wants all objects, in no order. Changes
// within pause of the last call share the next, so a burst does not cost its square.
func (q Query[T]) Snapshots(ctx context.Context, pause time.Duration, receive func(all []T) error) error {
	f := &follower[T]{Query: q, pause: pause}
	f.receive = func(Update[T]) error { return receive(slices.Collect(maps.Values(f.known))) }
	return f.run(ctx)
}

type follower[T client.Object] struct {
	Query[T]
	receive func(Update[T]) error
	pause   time.Duration

	known map[client.ObjectKey]T
	// version is that of the latest listing, event or bookmark.
	version string
	told    time.Time
	stopped error
}

func (f *follower[T]) run(ctx context.Context) error {
	for renewed := false; ; {
		before := f.told
		err := f.listAndWatch(ctx)
		// A 401 has the client ask an exec plugin for a new credential, so one more try may work.
		refused := apierrors.IsUnauthorized(err) && renewed && f.told.Equal(before)
		renewed = apierrors.IsUnauthorized(err)
		switch {
		case errors.Is(f.stopped, ErrStop):
			return nil
		case f.stopped != nil:
			return f.stopped
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case f.known == nil, refused, apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			return err
		case err != nil && !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && f.Lost != nil:
			f.Lost(err)
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
		}
	}
}

func (f *follower[T]) tell(update Update[T]) {
	f.stopped = f.receive(update)
	f.told = time.Now()
}

func (f *follower[T]) listAndWatch(ctx context.Context) error {
	items, version, err := f.list(ctx)
	if err != nil {
		return err
	}
	f.version = version
	f.tell(f.replace(items))
	// The API server ends every watch within an hour. One that has heard something is
	// taken up where it was. After a silent one, only a listing shows whether the server is there.
	for heard := true; heard && err == nil && f.stopped == nil; {
		heard, err = f.watch(ctx)
	}
	return err
}

func (f *follower[T]) watch(ctx context.Context) (heard bool, err error) {
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true}}
	watcher, err := f.Cluster.Watch(ctx, f.newList(), append(slices.Clip(f.Options), from)...)
	if err != nil {
		return false, err
	}
	defer watcher.Stop()
	// due is set while a change is held back.
	var due <-chan time.Time
	defer func() {
		if due != nil && ctx.Err() == nil {
			f.tell(Update[T]{})
		}
	}()
	for f.stopped == nil {
		select {
		case event, open := <-watcher.ResultChan():
			if !open {
				return heard, nil
			}
			object, ok := event.Object.(T)
			if !ok {
				return heard, apierrors.FromObject(event.Object)
			}
			if heard, f.version = true, object.GetResourceVersion(); event.Type == watch.Bookmark {
				continue
			}
			if update := f.apply(event.Type, object); f.pause == 0 {
				f.tell(update)
			} else if due == nil {
				due = time.After(time.Until(f.told.Add(f.pause)))
			}
		case <-due:
			due = nil
			f.tell(Update[T]{})
		case <-ctx.Done():
			return heard, ctx.Err()
		}
	}
	return heard, nil
}

func (f *follower[T]) apply(change watch.EventType, object T) Update[T] {
	key := client.ObjectKeyFromObject(object)
	if change == watch.Deleted {
		delete(f.known, key)
		return Update[T]{Deleted: []T{object}}
	}
	f.known[key] = object
	return Update[T]{Changed: []T{object}}
}

// replace takes in a listing, and returns how it differs from what was known.
func (f *follower[T]) replace(items []T) Update[T] {
	var update Update[T]
	before := f.known
	f.known = make(map[client.ObjectKey]T, len(items))
	for _, item := range items {
		key := client.ObjectKeyFromObject(item)
		f.known[key] = item
		if old, ok := before[key]; !ok || old.GetResourceVersion() != item.GetResourceVersion() {
			update.Changed = append(update.Changed, item)
		}
	}
	for key, old := range before {
		if now, ok := f.known[key]; !ok || now.GetUID() != old.GetUID() {
			update.Deleted = append(update.Deleted, old)
		}
	}
	return update
}
