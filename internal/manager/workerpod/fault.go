package workerpod

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// startFault says why a pod's status shows that its worker has not started.
func startFault(pod *corev1.Pod) *agentrun.Fault {
	own := ownContainers(pod)
	for _, status := range own {
		if stop := status.State.Terminated; stop != nil && stop.Reason == "StartError" && pod.DeletionTimestamp == nil && strings.Contains(stop.Message, "exec") {
			return execFault(stop.Message)
		}
	}
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return &agentrun.Fault{Reason: v1.ReasonUnschedulable, Message: cmp.Or(scheduled.Message, scheduled.Reason)}
	}
	if len(own) > 0 && !slices.ContainsFunc(own, func(status corev1.ContainerStatus) bool { return status.State.Waiting != nil }) {
		return nil
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable", "ImageInspectError":
			return &agentrun.Fault{Reason: v1.ReasonImagePullFailed, Message: waiting.Message}
		case "InvalidImageName":
			return &agentrun.Fault{Reason: v1.ReasonInvalidSettings, Message: waiting.Message, Final: true}
		case "CreateContainerConfigError", "CreateContainerError":
			return kubeletFault(waiting.Message)
		}
	}
	return nil
}

func execFault(message string) *agentrun.Fault {
	if strings.Contains(message, `"sh"`) {
		return &agentrun.Fault{Reason: workerenv.ReasonImageUnsuitable, Message: workerenv.MissingProgram("sh").Error(), Final: true}
	}
	return &agentrun.Fault{Reason: v1.ReasonWorkerFailed, Message: message, Final: true}
}

func kubeletFault(message string) *agentrun.Fault {
	if strings.Contains(message, `secret "`) || strings.Contains(message, " in Secret ") {
		return &agentrun.Fault{Reason: v1.ReasonSecretNotFound, Message: message}
	}
	return &agentrun.Fault{Reason: v1.ReasonPodNotStarting, Message: message}
}

// SuspectAt is when a pod that is still being set up, and shows no fault, is worth
// a look at its Events: a volume that cannot be mounted shows nowhere else. It is
// zero for any other pod.
func SuspectAt(pod *corev1.Pod, settings *v1.Settings) time.Time {
	if pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil || startFault(pod) != nil {
		return time.Time{}
	}
	if _, needs := translate(settings); len(needs.volumes) > 0 || settings.PodTemplate != nil {
		return pod.CreationTimestamp.Add(3 * time.Second)
	}
	return pod.CreationTimestamp.Add(30 * time.Second)
}

// EventFault returns the fault that a pod's Event warns of, if it does.
func EventFault(event *corev1.Event) *agentrun.Fault {
	if event.Type != corev1.EventTypeWarning {
		return nil
	}
	return kubeletFault(event.Message)
}

// Refusal returns the fault behind the API server's refusal of a pod, or nil if
// err is not its answer.
func Refusal(err error) *agentrun.Fault {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return nil
	}
	fault := &agentrun.Fault{Reason: v1.ReasonPodRefused, Message: err.Error()}
	// An admission policy also answers Invalid, but names no field, and can be changed.
	namesField := func(cause metav1.StatusCause) bool { return cause.Field != "" }
	switch details := refusal.Status().Details; {
	case apierrors.IsInvalid(err) && details != nil && slices.ContainsFunc(details.Causes, namesField):
		fault.Reason, fault.Final = v1.ReasonInvalidSettings, true
	case strings.Contains(fault.Message, " quota: "):
		fault.Reason = v1.ReasonQuotaExceeded
	case strings.Contains(fault.Message, "violates PodSecurity"):
		fault.Reason = v1.ReasonPodSecurity
	}
	return fault
}
