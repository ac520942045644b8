//go:build e2e

package faults

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// The test is the scheduler, and for a moment the kubelet of a second node. The node
// controller is the real one, and takes 50 seconds to give a node up.
func TestAWorkerOnANodeThatStopsAnsweringIsLost(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	home := ns.ManagerPods()[0].Spec.NodeName
	silent := silentNode(t, ns)
	for name, policy := range map[string]v1.WorkerLossPolicy{"replace": v1.WorkerLossReplace, "end": v1.WorkerLossEnd} {
		spec := harness.Listener("first")
		spec.OnWorkerLoss, spec.PodTemplate = policy, podTemplate(`{"spec":{"schedulerName":"by-hand"}}`)
		ns.Run(name, spec)
	}
	schedule := func(name string, execution int32, node string) *corev1.Pod {
		pod := ns.Pod(ns.Await(name, harness.Execution(execution, v1.ExecutionStarting)))
		expect.NoError(t, ns.Client.SubResource("binding").Create(t.Context(), pod, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: node},
		}))
		return pod
	}

	first := schedule("replace", 1, home)
	before := ns.Await("replace", harness.Waiting())
	ns.Delete(first)
	stranded := []*corev1.Pod{schedule("replace", 2, silent.Name), schedule("end", 1, silent.Name)}
	for _, pod := range stranded {
		markRunning(t, ns, pod)
	}
	lastHeartbeat(t, ns, silent)
	token := podToken(t, ns, stranded[0], gatewayAudience)

	schedule("replace", 3, home)
	after := ns.Await("replace", running(3))
	expect.Text(t, "execution.loss", after.Status.Execution.Loss, "node stopped answering")
	if after.Status.Execution.Crashes != 0 || !after.Status.WatchdogDeadline.Equal(before.Status.WatchdogDeadline) {
		t.Errorf("the node's fault cost the run a restart or its deadline: %+v", after.Status)
	}
	wantFenced(t, dialGateway(t, ns).as(token, after))
	ns.StopListener("replace", "first")

	ended := ns.Await("end", harness.Done())
	expect.Ending(t, ended, v1.PhaseError, v1.ReasonWorkerLost, "node stopped answering")
}

func silentNode(t *testing.T, ns *harness.Namespace) *corev1.Node {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Spec: corev1.NodeSpec{Unschedulable: true}}
	expect.NoError(t, ns.Client.Create(t.Context(), node))
	t.Cleanup(func() {
		// No kubelet will confirm that its pods are gone.
		expect.NoError(t, ns.Client.DeleteAllOf(context.Background(), &corev1.Pod{}, client.InNamespace(ns.Name), client.GracePeriodSeconds(0)))
		ns.Delete(node)
	})
	lastHeartbeat(t, ns, node)
	return node
}

func lastHeartbeat(t *testing.T, ns *harness.Namespace, node *corev1.Node) {
	t.Helper()
	patch := client.MergeFrom(node.DeepCopy())
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}
	expect.NoError(t, ns.Client.Status().Patch(t.Context(), node, patch))
}

func markRunning(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) {
	t.Helper()
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue},
		{Type: corev1.ContainersReady, Status: corev1.ConditionTrue},
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		})
	}
	expect.NoError(t, ns.Client.Status().Patch(t.Context(), pod, patch))
}
