package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// errNotListed makes a worker ask again. Its pod is deleted unless its template comes to list it.
var errNotListed = errors.New("no template lists this pod as one of its warm pods")

// warmPod returns a warm worker's pod, and the template whose pool has it. The template is nil once a run has taken the pod.
func (r *Runs) warmPod(ctx context.Context, worker agentrun.Worker) (pod *corev1.Pod, template *v1.AgentTemplate, err error) {
	for _, reader := range []client.Reader{r.Client, r.Live} {
		if pod, err = getIfExists[corev1.Pod](ctx, reader, types.NamespacedName{Namespace: worker.Run.Namespace, Name: worker.PodName}); err != nil {
			return nil, nil, err
		}
		if pod == nil || pod.UID != worker.PodUID {
			continue
		}
		if template, err = r.poolOf(ctx, reader, pod); template != nil || err != nil || agentrun.OwningRun(pod) != "" {
			return pod, template, err
		}
	}
	if pod == nil || pod.UID != worker.PodUID || pod.Labels[v1.WarmPoolLabel] == "" {
		return nil, nil, agentrun.ErrNotCurrent
	}
	return nil, nil, errNotListed
}

// AuthorizeWarm returns a stand-in run for a warm worker that is preparing, or agentrun.ErrNotCurrent.
// That run has the pod's UID, and the template's settings.
func (r *Runs) AuthorizeWarm(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error) {
	pod, template, err := r.warmPod(ctx, worker)
	if err != nil {
		return nil, err
	}
	observed := workerpod.ObserveWarm(pod)
	if template == nil || observed.IsPrepared() {
		return nil, agentrun.ErrNotCurrent
	}
	// What a pod of an earlier spec makes must not be shared under the present one.
	if fingerprint, _ := r.Pods.Fingerprint(&template.Spec.Settings); fingerprint != observed.Fingerprint {
		return nil, agentrun.ErrNotCurrent
	}
	run := agentrun.SampleRun(pod.Namespace, &template.Spec.Settings).Run
	run.UID, run.Status.Execution.PodName = pod.UID, pod.Name
	return run, nil
}

// AwaitRun offers a prepared worker's pod to runs, and returns the worker once one has taken it.
func (r *Runs) AwaitRun(ctx context.Context, worker agentrun.Worker) (agentrun.Worker, error) {
	changed, stop := r.podChanges.Listen(worker.PodUID)
	defer stop()
	for {
		pod, template, err := r.warmPod(ctx, worker)
		if err != nil {
			return worker, err
		}
		if template == nil {
			worker.Run.Name, worker.RunUID = pod.Labels[v1.RunLabel], agentrun.OwningRun(pod)
			return worker, nil
		}
		if !workerpod.ObserveWarm(pod).IsPrepared() {
			marked := pod.DeepCopy()
			workerpod.MarkPrepared(marked, r.Clock.Now())
			if err := ignoreChanged(r.Client.Patch(ctx, marked, client.MergeFromWithOptions(pod, client.MergeFromWithOptimisticLock{}))); err != nil {
				return worker, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return worker, ctx.Err()
		}
	}
}

// PodChanged tells AwaitRun that the cache has a new version of a pod.
func (r *Runs) PodChanged(pod *corev1.Pod) { r.podChanges.Tell(pod.UID, struct{}{}) }

func (r *Runs) podChangeHandler() toolscache.ResourceEventHandler {
	tell := func(object any) { r.PodChanged(object.(*corev1.Pod)) }
	return toolscache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, after any) { tell(after) }}
}

// IsPreparing reports whether a warm pod is still at its clone or install. Only a live read may say that it is not.
func (r *Runs) IsPreparing(ctx context.Context, key types.NamespacedName) (bool, error) {
	for _, reader := range []client.Reader{r.Client, r.Live} {
		pod, err := getIfExists[corev1.Pod](ctx, reader, key)
		if err != nil {
			return false, err
		}
		if pod == nil {
			continue
		}
		if observed := workerpod.ObserveWarm(pod); observed.IsLive() && !observed.IsPrepared() {
			return true, nil
		}
	}
	return false, nil
}
