package harness

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Trigger creates an AgentTrigger. If the test fails, its status and its listener's log are shown.
func (ns *Namespace) Trigger(name string, spec v1.AgentTriggerSpec) *v1.AgentTrigger {
	ns.t.Helper()
	trigger := &v1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	ns.Create(trigger)
	ns.t.Cleanup(func() {
		var now v1.AgentTrigger
		if !ns.Get(name, &now) {
			return
		}
		if ns.t.Failed() {
			log, _ := ns.TryKubectl("", "logs", "--tail=40", "--selector", v1.ListenerLabel+"="+name)
			ns.t.Logf("the trigger %s: %+v\n%s", name, now.Status, log)
		}
		// Or it could start runs while the namespace is being emptied.
		ns.Delete(&now)
	})
	return trigger
}

// AwaitTrigger waits until the condition Ready of a trigger's current spec has a reason, and returns its message.
func (ns *Namespace) AwaitTrigger(name, reason string) string {
	ns.t.Helper()
	var ready *metav1.Condition
	ns.Eventually("the trigger "+name+" says "+reason, func() bool {
		var trigger v1.AgentTrigger
		ns.Get(name, &trigger)
		ready = meta.FindStatusCondition(trigger.Status.Conditions, v1.ConditionReady)
		return ready != nil && ready.Reason == reason && ready.ObservedGeneration == trigger.Generation
	})
	return ready.Message
}

// ListenerPod returns the pod of a trigger that has one.
func (ns *Namespace) ListenerPod(name string) *corev1.Pod {
	ns.t.Helper()
	var pod corev1.Pod
	ns.Eventually(name+" has a listener that has reported", func() bool {
		var trigger v1.AgentTrigger
		ns.Get(name, &trigger)
		listener := trigger.Status.Listener
		return listener != nil && listener.Reason != "" && ns.Get(listener.PodName, &pod) && pod.DeletionTimestamp == nil && pod.Status.PodIP != ""
	})
	return &pod
}

// WebhookURL is where this process reaches a trigger's Service.
func (ns *Namespace) WebhookURL(name string) string {
	ns.t.Helper()
	var service corev1.Service
	ns.Eventually(name+" has a Service", func() bool { return ns.Get(name+"-webhook", &service) })
	return "http://" + service.Spec.ClusterIP + "/"
}

// TriggeredRuns lists the runs that a trigger has started.
func (ns *Namespace) TriggeredRuns(name string) []v1.AgentRun {
	ns.t.Helper()
	var runs v1.AgentRunList
	ns.List(&runs, client.MatchingLabels{v1.TriggerLabel: name})
	return runs.Items
}
