package controllers_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/invariants"
)

// managed is a namespace with a manager of its own, which has the deployed roles and a fake clock.
type managed struct {
	namespace
	clock    *clocktesting.FakeClock
	storage  *store.Store
	runs     *controllers.Runs
	triggers *controllers.Triggers
	stop     func()

	mu sync.Mutex
	// writes are the manager's requests that change something, Events aside.
	writes []string
}

func newManaged(t *testing.T) *managed {
	bucket, err := store.OpenBucket(t.Context(), "mem://")
	must(t, err)
	m := &managed{
		namespace: newNamespace(t), clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second)),
		storage: store.New(bucket, "cluster", store.Limits{Transcript: 1 << 20}),
	}
	m.checkInvariants()
	m.start()
	return m
}

// checkInvariants checks every status in the namespace, until the test ends.
func (n namespace) checkInvariants() {
	admin, _ := startAPIServer()
	// With a version, the watch need not wait for the API server's cache to catch up.
	var runs v1.AgentRunList
	must(n.t, n.List(n.t.Context(), &runs))
	changes, err := admin.Watch(n.t.Context(), &runs, &client.ListOptions{Namespace: n.name, Raw: &metav1.ListOptions{ResourceVersion: runs.ResourceVersion}})
	must(n.t, err)
	var checking sync.WaitGroup
	checking.Go(func() {
		checker := invariants.Checker{Gapless: true}
		for change := range changes.ResultChan() {
			if run, ok := change.Object.(*v1.AgentRun); ok && change.Type != watch.Deleted {
				if err := checker.Observe(run); err != nil {
					n.t.Error(err)
				}
			}
		}
	})
	n.t.Cleanup(func() { changes.Stop(); checking.Wait() })
}

// background runs a manager until stop is called or the test ends.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (m *managed) start() {
	restConfig := configOf(managerAccount)
	restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			// A repeat that the API server turns down, as after a stale read, changes nothing.
			if err == nil && response.StatusCode < 300 && request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/events") {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.writes = append(m.writes, request.Method+" "+request.URL.Path)
			}
			return response, err
		})
	})
	cache, err := controllers.CacheOptions([]string{m.name})
	must(m.t, err)
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: scheme, Cache: cache, Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(m.t, err)
	m.runs = controllers.NewRuns(controllers.Dependencies{
		Pods:   workerpod.Options{Image: "worker"},
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Cache: runcache.New(), Store: m.storage,
		Recorder: mgr.GetEventRecorder("agentrun.dev/manager"), Clock: m.clock,
	})
	must(m.t, controllers.Setup(m.t.Context(), mgr, m.runs, []string{m.name}))
	m.triggers = &controllers.Triggers{Runs: m.runs}
	must(m.t, controllers.SetupTriggers(m.t.Context(), mgr, m.triggers, []string{m.name}))
	m.stop = background(m.t, mgr.Start)
	m.eventually("the caches are filled", func() bool { return mgr.GetCache().WaitForCacheSync(m.t.Context()) && m.runs.Cache.Synced() })
}

// pass moves the clock, and touches an object in place of the timer that would then fire.
func (m *managed) pass(duration time.Duration, object client.Object) {
	m.clock.Step(duration)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"touched":%q}}}`, m.clock.Now())
	must(m.t, client.IgnoreNotFound(m.Patch(m.t.Context(), object, client.RawPatch(types.MergePatchType, patch))))
}

// await waits for a phase, which may be followed by a space and a reason.
func (n namespace) await(name, state string) (run *v1.AgentRun) {
	n.t.Helper()
	defer func() {
		if n.t.Failed() && run != nil {
			n.t.Logf("%s is %s %s: %s", name, run.Status.Phase, run.Status.Reason, run.Status.Message)
		}
	}()
	n.eventually(name+" is "+state, func() bool {
		run = get[v1.AgentRun](n, name)
		return run != nil && strings.HasPrefix(string(run.Status.Phase)+" "+run.Status.Reason, state)
	})
	return run
}

func (n namespace) awaitMessage(name, state string) (message *v1.AgentMessage) {
	n.t.Helper()
	n.eventually(name+" is "+state, func() bool {
		message = get[v1.AgentMessage](n, name)
		return strings.HasPrefix(string(message.Status.Phase)+" "+message.Status.Reason, state)
	})
	return message
}

// pod waits for the pod of an execution.
func (n namespace) pod(name string, execution int32) (pod *corev1.Pod) {
	n.t.Helper()
	n.eventually(fmt.Sprintf("%s has pod %d", name, execution), func() bool {
		if e := get[v1.AgentRun](n, name).Status.Execution; e != nil && e.Number == execution {
			pod = get[corev1.Pod](n, e.PodName)
		}
		return pod != nil
	})
	return pod
}

// report stands in for a pod's worker and the gateway.
func (m *managed) report(pod *corev1.Pod, report agentrun.Report) {
	m.t.Helper()
	_, _, err := m.runs.Report(m.t.Context(), agentrun.Worker{
		Run: types.NamespacedName{Namespace: m.name, Name: pod.Labels[v1.RunLabel]}, RunUID: agentrun.OwningRun(pod), PodName: pod.Name, PodUID: pod.UID,
	}, report)
	must(m.t, err)
}

const commandAgent = "agent: {command: [x]}, "

var setupEnded = &pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}}

func (m *managed) boot(name string, execution int32) *corev1.Pod {
	m.t.Helper()
	pod := m.pod(name, execution)
	m.report(pod, agentrun.WorkerReport{ReportRequest: setupEnded})
	return pod
}

// working returns the pod of a new run in its first turn.
func (m *managed) working(name, spec string) *corev1.Pod {
	m.t.Helper()
	m.apply("AgentRun", name, commandAgent+"prompt: go, "+spec)
	return m.boot(name, 1)
}

func (m *managed) endTurn(pod *corev1.Pod, ended *pb.TurnEnded) {
	m.t.Helper()
	ended.Number = get[v1.AgentRun](m.namespace, pod.Labels[v1.RunLabel]).Status.Turn.Number
	m.report(pod, agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: ended}}})
}

func (m *managed) wait(pod *corev1.Pod) {
	call := &pb.ToolCall{Variant: &pb.ToolCall_WaitForEvents{WaitForEvents: &pb.WaitForEvents{}}}
	m.endTurn(pod, &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: call}}})
}

func (m *managed) finish(pod *corev1.Pod, summary string) {
	m.t.Helper()
	ended, _ := finishes(summary)(nil)
	m.endTurn(pod, ended)
}
