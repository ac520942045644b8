package memcluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/manager/gateway"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// StoreLimit is how much a transcript, or a tree's files, may hold.
const StoreLimit = 4 << 20

var (
	runKind      = reflect.TypeFor[*v1.AgentRun]()
	watchedKinds = []reflect.Type{runKind, reflect.TypeFor[*v1.AgentMessage](), reflect.TypeFor[*corev1.Pod](), reflect.TypeFor[*v1.AgentBudget](), reflect.TypeFor[*v1.AgentTemplate]()}
)

func init() { log.SetLogger(logr.Discard()) }

// Manager is one replica, with caches of its own.
type Manager struct {
	*controllers.Runs
	Gateway http.Handler
	// AroundWrite is handed each write to the API server or the bucket, to make or to fail.
	AroundWrite func(write func() error) error
	// WaitsArePhases is the feature gate.
	WaitsArePhases bool

	cluster *Cluster
	cached  objects
	// seen counts the changes of each kind that the caches have.
	seen map[reflect.Type]int
}

// NewManager starts a manager, whose caches are up to date.
func (c *Cluster) NewManager() *Manager {
	m := &Manager{
		cluster: c, cached: objects{}, seen: map[reflect.Type]int{}, WaitsArePhases: true,
		AroundWrite: func(write func() error) error { return write() },
	}
	around := func(write func() error) error { return m.AroundWrite(write) }
	m.Runs = controllers.NewRuns(controllers.Dependencies{
		Client:   interceptor.NewClient(nil, c.verbs(m.cached, around)),
		Live:     c,
		Cache:    runcache.New(),
		Store:    store.New(watchedBucket{c.Bucket, around}, "cluster", store.Limits{Transcript: StoreLimit, TreeFiles: StoreLimit}),
		Recorder: &events.FakeRecorder{},
		Clock:    c.Clock,
		Pods:     workerpod.Options{Image: "worker"},
	})
	m.Gateway = gateway.Handler(gateway.Options{
		Runs: m.Runs, Store: m.Store, Client: m.Client, Live: m.Live, WaitsArePhases: func() bool { return m.WaitsArePhases },
	})
	m.Sync()
	return m
}

type watchedBucket struct {
	store.Bucket
	around func(write func() error) error
}

func (b watchedBucket) Create(ctx context.Context, key string, content io.Reader) error {
	return b.around(func() error { return b.Bucket.Create(ctx, key, content) })
}

// Sync brings the caches up to date.
func (m *Manager) Sync() { m.SyncSome(func(_ client.Object, behind int) int { return behind }) }

// SyncSome asks, for each kind, how many of the changes that its cache is behind by it should get.
func (m *Manager) SyncSome(howMany func(kind client.Object, behind int) int) {
	var runs []change
	m.cluster.mu.Lock()
	for _, kind := range watchedKinds {
		unseen := m.cluster.history[kind][m.seen[kind]:]
		for _, next := range unseen[:howMany(reflect.Zero(kind).Interface().(client.Object), len(unseen))] {
			m.seen[kind]++
			if m.cached.apply(next); kind == runKind {
				runs = append(runs, next)
			} else if pod, ok := next.object.(*corev1.Pod); ok {
				m.PodChanged(pod)
			}
		}
	}
	m.cluster.mu.Unlock()
	for _, next := range runs {
		if next.object == nil {
			m.Cache.Delete(next.key.ObjectKey)
		} else {
			m.Cache.Set(next.object.(*v1.AgentRun))
		}
	}
}

// Reconcile reconciles each run, message and template once.
func (m *Manager) Reconcile() error {
	var errs []error
	visit := func(reconciler reconcile.Reconciler, object client.Object) {
		_, err := reconciler.Reconcile(m.cluster.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		errs = append(errs, err)
	}
	for _, run := range All[*v1.AgentRun](m.cluster) {
		visit(&controllers.HandoffReconciler{Runs: m.Runs}, run)
		mismarked := false
		visit(&controllers.RunReconciler{Runs: m.Runs, MarkLater: func(reconcile.Request) { mismarked = true }}, run)
		if mismarked {
			visit(&controllers.EvictionReconciler{Runs: m.Runs}, run)
		}
		visit(&controllers.InboxReconciler{Runs: m.Runs}, run)
		visit(&controllers.BackupReconciler{Runs: m.Runs}, run)
	}
	for _, message := range All[*v1.AgentMessage](m.cluster) {
		visit(&controllers.MessageReconciler{Runs: m.Runs}, message)
	}
	for _, template := range All[*v1.AgentTemplate](m.cluster) {
		visit(&controllers.TemplateReconciler{Runs: m.Runs}, template)
	}
	return errors.Join(errs...)
}

// Settle reconciles with fresh caches until nothing changes.
func (m *Manager) Settle() {
	m.cluster.t.Helper()
	for before := -1; before != m.cluster.Version(); {
		before = m.cluster.Version()
		m.Sync()
		m.cluster.must(m.Reconcile())
	}
}
