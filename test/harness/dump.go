package harness

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
)

// dump describes the namespace, as far as the cluster still answers.
func (ns *Namespace) dump() string {
	var out strings.Builder
	var (
		runs     v1.AgentRunList
		messages v1.AgentMessageList
		events   corev1.EventList
		pods     corev1.PodList
	)
	for _, list := range []client.ObjectList{&runs, &messages, &events, &pods} {
		if err := ns.Client.List(context.Background(), list, client.InNamespace(ns.Name)); err != nil {
			fmt.Fprintln(&out, err)
		}
	}
	for _, run := range runs.Items {
		run.Status.Settings, run.Status.Conditions = nil, nil
		status, _ := yaml.Marshal(run.Status)
		fmt.Fprintf(&out, "\n--- run %s, after %v\n%.3000s", run.Name, ns.Phases(run.Name), status)
	}
	for _, message := range messages.Items {
		fmt.Fprintf(&out, "\n--- message %s to %s: %+v", message.Name, message.Spec.Run, message.Status)
	}
	out.WriteString("\n--- events\n")
	for _, event := range events.Items {
		if event.InvolvedObject.Kind != "Pod" || event.Type == corev1.EventTypeWarning {
			fmt.Fprintf(&out, "%s %s: %.300s\n", event.InvolvedObject.Name, event.Reason, event.Message)
		}
	}
	for _, pod := range pods.Items {
		options := corev1.PodLogOptions{TailLines: new(int64(40))}
		if pod.Labels[v1.RunLabel] != "" {
			// The first has the whole log, even if the agent's never started.
			options.Container = pod.Spec.Containers[0].Name
		}
		logs, _ := ns.logs(&pod, options)
		fmt.Fprintf(&out, "--- pod %s, %s\n%.6000s\n", pod.Name, pod.Status.Phase, logs)
	}
	out.WriteString("--- the manager's log of this namespace\n")
	for line := range strings.Lines(ns.ManagerLogs()) {
		if strings.Contains(line, ns.Name) {
			out.WriteString(line)
		}
	}
	return out.String()
}
