package harness

import (
	"context"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// Pods returns the named run's pods.
func (ns *Namespace) Pods(run string) []corev1.Pod {
	ns.t.Helper()
	var pods corev1.PodList
	ns.List(&pods, client.MatchingLabels{v1.RunLabel: run})
	return pods.Items
}

// Pod returns the pod of the execution in run's status, once that pod exists.
func (ns *Namespace) Pod(run *v1.AgentRun) *corev1.Pod {
	ns.t.Helper()
	if run.Status.Execution == nil {
		ns.t.Fatalf("%s has no execution", run.Name)
	}
	pod := &corev1.Pod{}
	ns.Eventually(run.Name+" has its pod", func() bool { return ns.Get(run.Status.Execution.PodName, pod) })
	return pod
}

// AwaitContainers reads pod until it shows its containers as running, which a run's status can be ahead of.
func (ns *Namespace) AwaitContainers(pod *corev1.Pod) {
	ns.t.Helper()
	ns.Eventually(pod.Name+" shows its containers", func() bool { return ns.Get(pod.Name, pod) && pod.Status.Phase == corev1.PodRunning })
}

// AwaitNoPods waits until the named run has no pod.
func (ns *Namespace) AwaitNoPods(run string) {
	ns.t.Helper()
	ns.Eventually("the pods of "+run+" are gone", func() bool { return len(ns.Pods(run)) == 0 })
}

// AwaitLog waits until a worker has logged a line.
func (ns *Namespace) AwaitLog(pod *corev1.Pod, line string) {
	ns.t.Helper()
	ns.Eventually(pod.Name+" has logged "+line, func() bool {
		// This fails until the kubelet has reported the container.
		logs, err := ns.logs(pod, corev1.PodLogOptions{Container: workerpod.AgentContainer})
		return err == nil && strings.Contains(logs, line+"\n")
	})
}

// Logs returns what the worker of the execution in run's status has logged.
func (ns *Namespace) Logs(run *v1.AgentRun) string {
	ns.t.Helper()
	pod := ns.Pod(run)
	// A run can be over before the kubelet has reported its container, and serves its log.
	ns.Eventually(pod.Name+" shows its container", func() bool { return !ns.Get(pod.Name, pod) || pod.Status.Phase != corev1.PodPending })
	logs, err := ns.logs(pod, corev1.PodLogOptions{Container: workerpod.AgentContainer})
	ns.check(err, "reading the log of "+run.Name)
	return logs
}

func (c *Cluster) logs(pod *corev1.Pod, options corev1.PodLogOptions) (string, error) {
	logs, err := c.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(context.Background())
	return string(logs), err
}

// Events returns the Kubernetes Events of the named object.
func (ns *Namespace) Events(name string) []corev1.Event {
	ns.t.Helper()
	var events corev1.EventList
	ns.List(&events, client.MatchingFields{"involvedObject.name": name})
	return events.Items
}

// Kubectl runs kubectl in this namespace, and returns its output.
func (ns *Namespace) Kubectl(args ...string) string {
	ns.t.Helper()
	output, err := ns.TryKubectl("", args...)
	ns.check(err, "kubectl "+strings.Join(args, " ")+": "+output)
	return output
}

// TryKubectl is Kubectl with standard input, for a command that may fail.
func (ns *Namespace) TryKubectl(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "kubectl", append([]string{"--namespace", ns.Name}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}
