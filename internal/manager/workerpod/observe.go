package workerpod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"agentrun.dev/agentrun/internal/agentrun"
)

const (
	// silencePatience is how long a pod whose node has stopped answering still counts.
	silencePatience = 30 * time.Second
	// verdictPatience is how long the kubelet has to say why a worker has stopped.
	// A pod with a sidecar that goes on running gets no verdict.
	verdictPatience = 15 * time.Second
)

// Observe returns what the rules need to know of a pod. It judges the pod by the
// operator's containers alone: a sidecar's exit is not the run's.
func Observe(pod *corev1.Pod) *agentrun.Pod {
	observed := &agentrun.Pod{
		UID:       pod.UID,
		Deleting:  pod.DeletionTimestamp != nil,
		Finished:  pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		Fault:     startFault(pod),
		Outdated:  outdated(pod),
		Evictable: pod.Annotations[safeToEvict] == "true",
	}
	if observed.Fault == nil || !observed.Fault.Final {
		observed.Loss = loss(pod, observed.Finished)
	}
	return observed
}

// ownContainers returns the statuses of the operator's containers, as far as the kubelet has reported them.
func ownContainers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Clone(pod.Status.ContainerStatuses), func(status corev1.ContainerStatus) bool {
		return status.Name != WorkerContainer && status.Name != AgentContainer && !strings.HasPrefix(status.Name, mcpContainerPrefix)
	})
}

// firstStopped returns the container whose end led to the others', or nil if none has ended. A sandbox exits
// with 0 when the worker goes, and the worker fails when a sandbox goes. So a sandbox that failed is the cause.
func firstStopped(pod *corev1.Pod) (cause *corev1.ContainerStatus) {
	for _, status := range ownContainers(pod) {
		switch stop := status.State.Terminated; {
		case stop == nil:
		case status.Name != WorkerContainer && stop.ExitCode != 0:
			return &status
		case status.Name == WorkerContainer || cause == nil:
			cause = &status
		}
	}
	return cause
}

// outdated reports whether the pod is from before the worker had a container of its own, so that the agent's holds it.
// The kubelet reports all of a pod's containers or none.
func outdated(pod *corev1.Pod) bool { return len(ownContainers(pod)) == 1 }

// workerStopped reports whether nothing in the pod can speak for the run any more.
func workerStopped(pod *corev1.Pod) bool {
	return slices.ContainsFunc(ownContainers(pod), func(status corev1.ContainerStatus) bool {
		return status.State.Terminated != nil && (status.Name == WorkerContainer || outdated(pod))
	})
}

func loss(pod *corev1.Pod, finished bool) *agentrun.Loss {
	stopped := workerStopped(pod) || finished
	disruption := condition(pod, corev1.DisruptionTarget)
	disrupted := disruption.Status == corev1.ConditionTrue

	switch {
	case pod.Status.Reason == "Evicted" && evictedForOwnUse(pod.Status.Message):
		return &agentrun.Loss{Message: "the pod was evicted: " + pod.Status.Message}
	case pod.DeletionTimestamp != nil || disrupted && stopped:
		lost := &agentrun.Loss{Message: "the pod was deleted", Disruption: true}
		if disrupted {
			lost.Message = "the pod was disrupted: " + cmp.Or(disruption.Message, disruption.Reason)
		}
		if !stopped {
			// The worker has until the end of its grace period to store its files. It may
			// be at work before the kubelet has reported its container.
			lost.At = pod.DeletionTimestamp.Time
		}
		return lost
	case finished || firstStopped(pod) != nil:
		cause := firstStopped(pod)
		lost := &agentrun.Loss{Message: describeStop(pod, cause)}
		if !finished && !cause.State.Terminated.FinishedAt.IsZero() {
			// If the kubelet is evicting the pod, it says so only once all of it has stopped.
			lost.At = cause.State.Terminated.FinishedAt.Add(verdictPatience)
		}
		return lost
	}
	// The node controller marks a pod as not ready without touching its containers.
	ready := condition(pod, corev1.PodReady)
	if ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" &&
		condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue {
		return &agentrun.Loss{Message: "the pod's node stopped answering", Disruption: true, At: ready.LastTransitionTime.Add(silencePatience)}
	}
	return nil
}

// evictedForOwnUse reads the kubelet's message, which is all that tells a pod that
// used more than it had asked for from one that a node under pressure gave up.
func evictedForOwnUse(message string) bool {
	return strings.Contains(message, "exceed") || strings.Contains(message, "has larger consumption")
}

var containerNames = map[string]string{WorkerContainer: "the worker", AgentContainer: "the agent's container"}

func describeStop(pod *corev1.Pod, cause *corev1.ContainerStatus) string {
	var name string
	var stop *corev1.ContainerStateTerminated
	if cause != nil {
		name, stop = cmp.Or(containerNames[cause.Name], "an MCP server's container"), cause.State.Terminated
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if failed := status.State.Terminated; cause == nil && failed != nil && failed.ExitCode != 0 {
			name, stop = "the init container "+status.Name, failed
		}
	}
	if stop == nil || pod.Status.Reason != "" {
		return fmt.Sprintf("the pod failed: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s exited with %d (%s): %s", name, stop.ExitCode, stop.Reason, stop.Message), ": ")
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		return corev1.PodCondition{}
	}
	return pod.Status.Conditions[i]
}
