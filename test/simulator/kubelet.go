// Package simulator stands in for the kubelet and for workers, so that a benchmark
// can have more runs than a node holds pods. The pods, their tokens and the
// connections to the gateway are real.
package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// schedulerName keeps a pod away from the real scheduler, and so from the real kubelet.
const schedulerName = "simulator"

// PodTemplate is the podTemplate of a run whose workers are simulated.
func PodTemplate() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{"spec":{"schedulerName":"` + schedulerName + `"}}`)}
}

// Kubelet runs a simulated worker for each of a namespace's pods that has the PodTemplate.
type Kubelet struct {
	API       typedcorev1.CoreV1Interface
	Namespace string
	// Dial connects a worker to the gateway. Workers are numbered from 1.
	Dial  func(ctx context.Context, worker uint32) (net.Conn, error)
	Agent Agent

	mu      sync.Mutex
	workers map[types.UID]*worker
	started atomic.Uint32
}

// Run works until ctx ends or a worker fails.
func (k *Kubelet) Run(ctx context.Context) error {
	tokens, err := os.MkdirTemp("", "tokens-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tokens)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	pods := k.API.Pods(k.Namespace)
	present, err := pods.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, present.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return err
	}
	for event := range events.ResultChan() {
		switch pod, ok := event.Object.(*corev1.Pod); {
		case !ok:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			k.remove(pod.UID)
		case event.Type == watch.Added && pod.Spec.SchedulerName == schedulerName:
			life, stop := context.WithCancel(ctx)
			w := newWorker(pod, k.Agent, filepath.Join(tokens, string(pod.UID)), stop)
			k.add(w)
			running.Go(func() {
				defer k.remove(w.pod.UID)
				if err := k.runPod(life, w); err != nil && life.Err() == nil && !apierrors.IsNotFound(err) {
					fail(fmt.Errorf("the worker of %s: %w", w.options.RunName, err))
				}
			})
		}
	}
	return context.Cause(ctx)
}

func (k *Kubelet) add(w *worker) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.workers == nil {
		k.workers = map[types.UID]*worker{}
	}
	k.workers[w.pod.UID] = w
}

func (k *Kubelet) remove(pod types.UID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.workers[pod]; w != nil {
		w.stop()
		delete(k.workers, pod)
	}
}

// Workers counts the workers, and those of them that their stream has told something since an instant.
func (k *Kubelet) Workers(since time.Time) (all, told int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		if w.toldAt.Load() > since.UnixNano() {
			told++
		}
	}
	return len(k.workers), told
}

func (k *Kubelet) runPod(ctx context.Context, w *worker) error {
	token, err := k.API.ServiceAccounts(k.Namespace).CreateToken(ctx, "default", &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:      []string{workerpod.TokenAudience},
		BoundObjectRef: &w.pod,
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	defer os.Remove(w.options.TokenFile)
	if err := errors.Join(
		os.WriteFile(w.options.TokenFile, []byte(token.Status.Token), 0o600),
		k.setStatus(ctx, w, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}),
	); err != nil {
		return err
	}
	number := k.started.Add(1)
	w.options.Dial = func(dialCtx context.Context, _, _ string) (net.Conn, error) {
		connection, err := k.Dial(dialCtx, number)
		if err == nil {
			// A process's exit closes its connections.
			context.AfterFunc(ctx, func() { _ = connection.Close() })
		}
		return connection, err
	}
	if err := w.run(ctx); err != nil {
		return err
	}
	return k.setStatus(ctx, w, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}})
}

func (k *Kubelet) setStatus(ctx context.Context, w *worker, phase corev1.PodPhase, state corev1.ContainerState) error {
	ready, conditions := corev1.ConditionFalse, []corev1.PodCondition(nil)
	if state.Running != nil {
		ready = corev1.ConditionTrue
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		conditions = append(conditions, corev1.PodCondition{Type: kind, Status: ready, LastTransitionTime: metav1.Now()})
	}
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": {
		Phase:      phase,
		Conditions: conditions,
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: workerpod.AgentContainer, State: state, Ready: state.Running != nil},
			{Name: workerpod.WorkerContainer, State: state, Ready: state.Running != nil},
		},
	}})
	if err == nil {
		_, err = k.API.Pods(k.Namespace).Patch(ctx, w.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
