package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// createPod creates a worker's pod, or says why it is refused.
func (r *Runs) createPod(ctx context.Context, build func(workerpod.Options) (*corev1.Pod, error)) (*corev1.Pod, *agentrun.Fault, error) {
	pod, err := build(r.Pods)
	if err != nil {
		return nil, &agentrun.Fault{Reason: v1.ReasonInvalidSettings, Message: err.Error(), Final: true}, nil //nolint:nilerr // The fault carries it.
	}
	if r.SyncNetworkPolicies != nil {
		// Without the policies, the pod could reach the node's identity.
		if err := r.SyncNetworkPolicies(ctx, pod.Namespace); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			return nil, &agentrun.Fault{Reason: v1.ReasonPodRefused, Message: err.Error()}, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	if err = r.Client.Create(ctx, pod); apierrors.IsForbidden(err) {
		// A LimitRange may have refused the requests that the operator chose.
		if options, fitted := r.Pods.FitLimitRange(err); fitted {
			if pod, err = build(options); err == nil {
				err = r.Client.Create(ctx, pod)
			}
		}
	}
	if refusal := workerpod.Refusal(err); refusal != nil {
		return nil, refusal, nil
	}
	return pod, nil, err
}
