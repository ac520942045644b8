//go:build e2e

package faults

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/test/harness"
)

func running(execution int32) harness.Condition {
	return harness.Execution(execution, v1.ExecutionRunning)
}

func podTemplate(json string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(json)} }

func evict(ns *harness.Namespace, pod *corev1.Pod) error {
	return ns.Client.SubResource("eviction").Create(context.Background(), pod, &policyv1.Eviction{})
}

// signal signals a pod's worker from the node. From inside, PID 1 cannot be stopped or killed.
func signal(t *testing.T, ns *harness.Namespace, pod *corev1.Pod, name string) {
	t.Helper()
	signalContainer(t, ns, pod, workerpod.WorkerContainer, name)
}

func signalContainer(t *testing.T, ns *harness.Namespace, pod *corev1.Pod, container, name string) {
	t.Helper()
	ns.AwaitContainers(pod)
	harness.Hack(t, "cluster.sh", "signal", name, containerID(pod, container))
}

// containerID is empty unless the container is running.
func containerID(pod *corev1.Pod, name string) string {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name && status.State.Running != nil {
			return status.ContainerID
		}
	}
	return ""
}
