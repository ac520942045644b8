package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;create

// keepListener sees to it that a trigger has its Service, and one pod that is up to date.
func (r *TriggerReconciler) keepListener(ctx context.Context, trigger *v1.AgentTrigger) (triggerOutcome, error) {
	serviceFault, err := r.keepService(ctx, trigger)
	if err != nil {
		return triggerOutcome{}, err
	}
	pod, outcome, err := r.keepPod(ctx, trigger)
	if outcome.fault = cmp.Or(outcome.fault, serviceFault); outcome.fault != nil {
		outcome.revisitAt = r.Clock.Now().Add(refusalRetry)
	}
	outcome.record = func(status *v1.AgentTriggerStatus) {
		if pod == nil {
			status.Listener = nil
		} else if status.Listener == nil || status.Listener.PodUID != pod.UID {
			status.Listener = &v1.Listener{PodName: pod.Name, PodUID: pod.UID}
		}
	}
	return outcome, err
}

func (r *TriggerReconciler) keepService(ctx context.Context, trigger *v1.AgentTrigger) (*agentrun.Fault, error) {
	service := workerpod.ListenerService(trigger)
	key := client.ObjectKeyFromObject(service)
	existing, err := getIfExists[corev1.Service](ctx, r.Listeners, key)
	if err == nil && existing == nil {
		if err = r.Client.Create(ctx, service); apierrors.IsAlreadyExists(err) {
			existing, err = getIfExists[corev1.Service](ctx, r.Live, key)
		}
	}
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return &agentrun.Fault{Reason: v1.ReasonServiceRefused, Message: err.Error()}, nil
	case existing != nil && !metav1.IsControlledBy(existing, trigger):
		return &agentrun.Fault{Reason: v1.ReasonServiceRefused, Message: fmt.Sprintf("another Service has the name %q: delete it, or rename the trigger", key.Name)}, nil
	}
	return nil, err
}

// keepPod returns the trigger's pod, or nil while it has none.
func (r *TriggerReconciler) keepPod(ctx context.Context, trigger *v1.AgentTrigger) (*corev1.Pod, triggerOutcome, error) {
	var outcome triggerOutcome
	wanted := r.Pods.ListenerPod(trigger)
	isCurrent := func(pod corev1.Pod) bool {
		return trigger.Status.Listener != nil && pod.UID == trigger.Status.Listener.PodUID && workerpod.ServesAs(&pod, wanted)
	}
	var pods corev1.PodList
	for _, reader := range []client.Reader{r.Listeners, r.Live} {
		pods = corev1.PodList{}
		if err := reader.List(ctx, &pods, client.InNamespace(trigger.Namespace), client.MatchingLabels{v1.ListenerLabel: trigger.Name}); err != nil {
			return nil, outcome, err
		}
		if i := slices.IndexFunc(pods.Items, isCurrent); i >= 0 {
			outcome.fault = workerpod.ListenerFault(&pods.Items[i])
			return &pods.Items[i], outcome, nil
		}
	}
	// Two listeners could both post one comment, so the old one goes first.
	for i := range pods.Items {
		switch old := &pods.Items[i]; {
		case !metav1.IsControlledBy(old, trigger):
		case old.DeletionTimestamp == nil:
			outcome.revisitAt = r.Clock.Now().Add(refusalRetry)
			return nil, outcome, ignoreChanged(r.Client.Delete(ctx, old, client.Preconditions{UID: &old.UID}))
		case old.DeletionTimestamp.After(r.Clock.Now()):
			outcome.revisitAt = old.DeletionTimestamp.Time
			return nil, outcome, nil
		}
	}
	err := r.Client.Create(ctx, wanted)
	if outcome.fault = workerpod.Refusal(err); outcome.fault != nil {
		return nil, outcome, nil
	}
	return wanted, outcome, err
}
