package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/simulator"
)

var share = flag.Float64("share", 1, "The share of each simulated load to run, for a quick look.")

func scaled(count int) int { return max(int(float64(count)*min(*share, 1)), 1) }

// What a simulated agent does is the text of its last input. It finishes on a child's event, and else waits.
const (
	orderWait   = "wait"
	orderFinish = "finish"
	// orderWaitUntil takes a Unix time for the watchdog.
	orderWaitUntil = "wait-until"
	// orderSpawn takes the number of children, and then their own order.
	orderSpawn = "spawn"
)

// fleet is a namespace's simulated workers.
type fleet struct {
	*bench
	kubelet *simulator.Kubelet

	mu sync.Mutex
	// began holds when each run's turns began.
	began map[string][]time.Time
	// turns is signalled at each turn.
	turns *sync.Cond
}

// simulated gives a line a fleet, and a manager that has just started.
func simulated(measure func(context.Context, *fleet) ([]row, error)) func(context.Context, *bench) ([]row, error) {
	return func(ctx context.Context, b *bench) ([]row, error) {
		// Real workers collect their garbage on other machines, and never all at once.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(4 << 30))
		if err := b.removeManagers(ctx, false); err != nil {
			return nil, err
		}
		return b.withFleet(ctx, measure)
	}
}

// withFleet simulates the namespace's workers while measure runs.
func (b *bench) withFleet(ctx context.Context, measure func(context.Context, *fleet) ([]row, error)) ([]row, error) {
	var gateway corev1.Service
	config := rest.CopyConfig(b.config)
	config.ContentType = runtime.ContentTypeProtobuf
	api, err := typedcorev1.NewForConfig(config)
	if err := errors.Join(err, b.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "agentrun-gateway"}, &gateway)); err != nil {
		return nil, err
	}
	f := &fleet{bench: b, began: map[string][]time.Time{}}
	f.turns = sync.NewCond(&f.mu)
	f.kubelet = &simulator.Kubelet{API: api, Namespace: b.namespace, Dial: gatewayDialer(ctx, gateway.Spec.ClusterIP), Agent: f.takeTurn}

	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		stop(f.kubelet.Run(ctx))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.turns.Broadcast()
	})
	defer running.Wait()
	defer stop(nil)
	if _, err := b.awaitManager(ctx); err != nil {
		return nil, err
	}
	rows, err := measure(ctx, f)
	return rows, errors.Join(err, context.Cause(ctx))
}

func (f *fleet) takeTurn(ctx context.Context, turn simulator.Turn) (*pb.TurnEnded, error) {
	f.mu.Lock()
	f.began[turn.Run] = append(f.began[turn.Run], turn.Began)
	f.turns.Broadcast()
	f.mu.Unlock()

	last := turn.Inputs[len(turn.Inputs)-1]
	order, arguments, _ := strings.Cut(last.GetText(), " ")
	first, rest, _ := strings.Cut(arguments, " ")
	// Only the orders that take a number read it.
	number, _ := strconv.ParseInt(first, 10, 64)
	wait := &pb.WaitForEvents{}
	switch {
	case order == orderFinish || last.GetKind() == pb.Input_KIND_LIFECYCLE:
		return turn.Finish()
	case order == orderWaitUntil:
		// The watchdog is due 30 s before the timeout, and a wait begins at the next whole second.
		wait.IdleTimeoutSeconds = new(number - time.Now().Unix() - 1 + 30)
	case order == orderSpawn:
		request := &pb.SpawnRequest{}
		for i := range number {
			request.Children = append(request.Children, &pb.SpawnRequest_Child{Name: fmt.Sprint("c", i), Prompt: rest})
		}
		spawned, err := turn.Gateway.Spawn(ctx, request)
		for _, result := range spawned.GetResults() {
			if result.GetError() != "" {
				err = errors.New(result.GetError())
			}
		}
		if err != nil {
			return nil, err
		}
		wait.Until = pb.WaitForEvents_UNTIL_ALL_CHILDREN
	}
	return turn.Wait(ctx, wait)
}

// newRun returns a run, not yet created, that looks like a user's but for its simulated pod.
func (f *fleet) newRun(name, order string) *v1.AgentRun {
	return &v1.AgentRun{ObjectMeta: f.meta(name), Spec: v1.AgentRunSpec{Prompt: order, Settings: v1.Settings{
		Model:                 &v1.Model{Provider: v1.ProviderAnthropic, Name: "simulated", APIKeySecretRef: &v1.SecretKey{Name: "llm", Key: "apiKey"}},
		PodTemplate:           simulator.PodTemplate(),
		IdleOnCompleteSeconds: new(int32(0)),
		Wait:                  &v1.WaitSettings{IdleTimeoutSeconds: new(int32(24 * 3600))},
		Limits:                &v1.Limits{MaxTurns: new(int64(100_000))},
	}}}
}

func runName(i int) string { return fmt.Sprint("run-", i) }

// createRuns creates runs as fast as the API server takes them from several clients.
func (f *fleet) createRuns(ctx context.Context, count int, order string, change func(*v1.AgentRun)) error {
	return forEach(count, func(i int) error {
		run := f.newRun(runName(i), order)
		if change != nil {
			change(run)
		}
		return f.Create(ctx, run)
	})
}

func forEach(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// turnsOf returns when a run's turns began, once it has had so many.
func (f *fleet) turnsOf(ctx context.Context, run string, count int) ([]time.Time, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.began[run]) < count && ctx.Err() == nil {
		f.turns.Wait()
	}
	return f.began[run], ctx.Err()
}

// awaitAll waits until each of so many runs has had a turn, and then until all statuses meet a condition.
func (f *fleet) awaitAll(ctx context.Context, count int, met func(*v1.AgentRunStatus) bool) error {
	for i := range count {
		if _, err := f.turnsOf(ctx, runName(i), 1); err != nil {
			return err
		}
	}
	return poll(ctx, func() (bool, error) {
		time.Sleep(2 * time.Second)
		var runs v1.AgentRunList
		err := f.List(ctx, &runs, client.InNamespace(f.namespace))
		matching := 0
		for _, run := range runs.Items {
			if strings.HasPrefix(run.Name, "run-") && met(&run.Status) {
				matching++
			}
		}
		return matching == count, err
	})
}

func (f *fleet) tell(ctx context.Context, run, order string) error {
	return f.Create(ctx, &v1.AgentMessage{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, GenerateName: "wake-"},
		Spec:       v1.AgentMessageSpec{Run: run, Text: order},
	})
}

// timeWake times from the creation of a message until a waiting run's worker has its turn.
func (f *fleet) timeWake(ctx context.Context, run, order string) (time.Duration, error) {
	before, err := f.turnsOf(ctx, run, 1)
	start := time.Now()
	if err := errors.Join(err, f.tell(ctx, run, order)); err != nil {
		return 0, err
	}
	after, err := f.turnsOf(ctx, run, len(before)+1)
	if err != nil {
		return 0, err
	}
	return after[len(before)].Sub(start), nil
}

// timeWakes wakes one run after another, with a pause before each.
func (f *fleet) timeWakes(ctx context.Context, n int, run func(i int) string) (samples, error) {
	rows, err := compare(row{}, n, afterWrite, func(i int) (time.Duration, error) { return f.timeWake(ctx, run(i), orderWait) }, nil)
	if err != nil {
		return nil, err
	}
	return rows[0].measured, nil
}

const waiter = "waiter"

// timeIdleWakes starts the run named waiter, and wakes it while the manager has nothing else to do.
func (f *fleet) timeIdleWakes(ctx context.Context, n int) (samples, error) {
	if _, err := f.startWaiting(ctx, f.newRun(waiter, orderWait)); err != nil {
		return nil, err
	}
	return f.timeWakes(ctx, n, func(int) string { return waiter })
}
