// Package memcluster runs real managers against an API server and a bucket in
// memory. A test decides when each cache catches up and when each reconciler runs,
// so it can produce stale reads, races and crashes at will, and repeat them.
package memcluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob" // The driver of mem://.
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/test/invariants"
)

// Namespace is the one that the cluster's shorthands work in.
const Namespace = "team"

// Cluster is an API server without validation or garbage collection, and a bucket.
// It checks the invariants of each run that it stores.
type Cluster struct {
	// Client reads live and writes.
	client.Client
	Clock  *clocktesting.FakeClock
	Bucket store.Bucket

	t       testing.TB
	checker invariants.Checker

	mu      sync.Mutex
	objects objects
	// history holds each kind's changes, as its watch would bring them.
	history map[reflect.Type][]change
	version int
	tokens  map[string]authenticationv1.TokenReviewStatus
}

// change holds a nil object for a deletion.
type change struct {
	key    objectKey
	object client.Object
}

// New returns an empty cluster.
func New(t testing.TB) *Cluster {
	bucket, err := store.OpenBucket(t.Context(), "mem://")
	c := &Cluster{
		t: t, Bucket: bucket, Clock: clocktesting.NewFakeClock(time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)),
		checker: invariants.Checker{Gapless: true},
		objects: objects{}, history: map[reflect.Type][]change{}, tokens: map[string]authenticationv1.TokenReviewStatus{},
	}
	c.must(err)
	c.Client = interceptor.NewClient(nil, c.verbs(c.objects, func(write func() error) error { return write() }))
	return c
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// verbs read from view, and pass each write through around.
func (c *Cluster) verbs(view objects, around func(write func() error) error) interceptor.Funcs {
	locked := func(call func() error) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		return call()
	}
	// A caller that gives up never learns that its write was made.
	write := func(ctx context.Context, call func() error) error {
		return cmp.Or(around(func() error { return locked(call) }), ctx.Err())
	}
	return interceptor.Funcs{
		Get: func(_ context.Context, _ client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			return locked(func() error { return view.get(key, into) })
		},
		List: func(_ context.Context, _ client.WithWatch, into client.ObjectList, options ...client.ListOption) error {
			return locked(func() error { return view.list(into, (&client.ListOptions{}).ApplyOptions(options)) })
		},
		Create: func(ctx context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			if review, ok := object.(*authenticationv1.TokenReview); ok {
				return locked(func() error { review.Status = c.tokens[review.Spec.Token]; return nil })
			}
			return write(ctx, func() error { return c.create(object) })
		},
		Update: func(ctx context.Context, _ client.WithWatch, object client.Object, _ ...client.UpdateOption) error {
			return write(ctx, func() error { return c.update(object, "Spec") })
		},
		// The manager patches only metadata.
		Patch: func(ctx context.Context, _ client.WithWatch, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
			return write(ctx, func() error { return c.update(object, "ObjectMeta") })
		},
		SubResourceUpdate: func(ctx context.Context, _ client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
			return write(ctx, func() error { return c.update(object, "Status") })
		},
		Delete: func(ctx context.Context, _ client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return write(ctx, func() error { return c.delete(object, (&client.DeleteOptions{}).ApplyOptions(options)) })
		},
	}
}

func (c *Cluster) create(object client.Object) error {
	if object.GetName() == "" {
		object.SetName(fmt.Sprint(object.GetGenerateName(), c.version))
	}
	if c.objects[keyOf(object)] != nil {
		return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
	}
	object.SetUID(types.UID(fmt.Sprint("uid-", c.version)))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.NewTime(c.Clock.Now()))
	c.record(keyOf(object), object)
	return nil
}

func (c *Cluster) delete(object client.Object, options *client.DeleteOptions) error {
	version := cmp.Or(options.Preconditions, &metav1.Preconditions{}).ResourceVersion
	if stored := c.objects[keyOf(object)]; stored != nil && version != nil && *version != stored.GetResourceVersion() {
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), nil)
	}
	c.record(keyOf(object), nil)
	return nil
}

// update takes one field of object, under the optimistic lock.
func (c *Cluster) update(object client.Object, field string) error {
	stored := c.objects[keyOf(object)]
	switch {
	case stored == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, object.GetName())
	case stored.GetResourceVersion() != object.GetResourceVersion():
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), nil)
	}
	next := clone(stored)
	reflect.ValueOf(next).Elem().FieldByName(field).Set(reflect.ValueOf(object).Elem().FieldByName(field))
	if field == "Spec" {
		next.SetGeneration(next.GetGeneration() + 1)
	}
	c.record(keyOf(object), next)
	return c.objects.get(client.ObjectKeyFromObject(object), object)
}

func (c *Cluster) record(key objectKey, object client.Object) {
	c.version++
	if object != nil {
		object.SetResourceVersion(strconv.Itoa(c.version))
		object = clone(object)
	}
	if run, ok := object.(*v1.AgentRun); ok {
		if err := c.checker.Observe(run); err != nil {
			c.t.Error(err)
		}
	}
	c.objects.apply(change{key, object})
	c.history[key.kind] = append(c.history[key.kind], change{key, object})
}

// Version counts the writes to the API server.
func (c *Cluster) Version() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.version
}

// All returns the objects of a kind, by name. They must not be changed.
func All[T client.Object](c *Cluster) []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []T
	for _, object := range c.objects {
		if typed, ok := object.(T); ok {
			all = append(all, typed)
		}
	}
	slices.SortFunc(all, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return all
}

// Run returns a run, or nil.
func (c *Cluster) Run(name string) *v1.AgentRun {
	run := &v1.AgentRun{}
	if c.Get(c.t.Context(), client.ObjectKey{Namespace: Namespace, Name: name}, run) != nil {
		return nil
	}
	return run
}

// Pod returns the pod of a run's latest execution.
func (c *Cluster) Pod(run string) *corev1.Pod {
	c.t.Helper()
	pod := &corev1.Pod{}
	c.must(c.Get(c.t.Context(), client.ObjectKey{Namespace: Namespace, Name: c.Run(run).Status.Execution.PodName}, pod))
	return pod
}

// Start creates a command agent's run.
func (c *Cluster) Start(name string, spec v1.AgentRunSpec) {
	spec.Agent = &v1.Agent{Command: []v1.Argument{"true"}}
	c.must(c.Create(c.t.Context(), &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}, Spec: spec}))
}

// Tell creates a user's message.
func (c *Cluster) Tell(run, text string) {
	c.must(c.Create(c.t.Context(), &v1.AgentMessage{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: fmt.Sprint("message-", c.Version())},
		Spec:       v1.AgentMessageSpec{Run: run, Kind: v1.MessageUserInput, Text: text},
	}))
}

// Cancel sets a run's spec.cancel.
func (c *Cluster) Cancel(name string, scope v1.CancelScope) {
	run := c.Run(name)
	run.Spec.Cancel = scope
	c.must(c.Update(c.t.Context(), run))
}
