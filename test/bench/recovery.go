package main

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

func measureReplacement(ctx context.Context, b *bench) ([]row, error) {
	pod, err := b.podBaseline(ctx)
	if err != nil {
		return nil, err
	}
	run, _ := b.newRun("waiter", always(waitForEvents))
	if run, err = b.startWaiting(ctx, run); err != nil {
		return nil, err
	}
	return compare(row{what: "pod deleted → its replacement is ready", baseline: "pod", target: noTarget}, 10, afterPod, func(int) (time.Duration, error) {
		name, lost := run.Name, *run.Status.Execution
		return timeUntil(func() error { return b.Delete(ctx, &corev1.Pod{ObjectMeta: b.meta(lost.PodName)}) }, func() (err error) {
			run, err = b.awaitRun(ctx, name, func(s *v1.AgentRunStatus) bool {
				return s.Execution.Number > lost.Number && s.Execution.State == v1.ExecutionRunning
			})
			return err
		})
	}, pod)
}

func measureFailover(ctx context.Context, b *bench) ([]row, error) {
	run, model := b.newRun("waiter", always(waitForEvents))
	if _, err := b.startWaiting(ctx, run); err != nil {
		return nil, err
	}
	turn := 1
	loseLeader := func(keepLease bool) timer {
		return func(int) (time.Duration, error) {
			start := time.Now()
			if err := b.removeManagers(ctx, keepLease); err != nil {
				return 0, err
			}
			_, err := b.timeWake(ctx, model)
			took := time.Since(start)
			turn++
			_, waitErr := b.awaitRun(ctx, run.Name, waitingAfter(turn))
			return took, errors.Join(err, waitErr)
		}
	}
	stopped, err := compare(row{what: "leader stopped → next wake", target: noTarget}, 3, afterPod, loseLeader(false), nil)
	if err != nil {
		return nil, err
	}
	crashed, err := compare(row{what: "leader lost with its lease held → next wake", target: noTarget}, 3, afterPod, loseLeader(true), nil)
	return append(stopped, crashed...), err
}

// removeManagers replaces the manager's pod. With keepLease, the new one finds the lease taken, as after a crash.
func (b *bench) removeManagers(ctx context.Context, keepLease bool) error {
	meta := metav1.ObjectMeta{Namespace: operatorNamespace, Name: "agentrun-manager"}
	patch := func(object client.Object, spec string) error {
		return b.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}
	pods, err := b.managerPods(ctx)
	err = errors.Join(err, patch(&appsv1.Deployment{ObjectMeta: meta}, `{"replicas":0}`))
	for i := 0; err == nil && i < len(pods); i++ {
		err = b.awaitGone(ctx, &pods[i])
	}
	if err == nil && keepLease {
		err = patch(&coordinationv1.Lease{ObjectMeta: meta}, `{"holderIdentity":"crashed","leaseDurationSeconds":15}`)
	}
	return errors.Join(err, patch(&appsv1.Deployment{ObjectMeta: meta}, `{"replicas":1}`))
}
