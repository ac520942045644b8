package triggers

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// SetConditions says in a trigger's status whether it works. The fault is what the manager has found, if anything.
func SetConditions(trigger *v1.AgentTrigger, fault *agentrun.Fault, now time.Time) {
	status := &trigger.Status
	ready, reason, message := readiness(trigger, fault)
	set := func(kind string, holds metav1.ConditionStatus) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: holds, Reason: reason, Message: agentrun.StatusLine(message),
			ObservedGeneration: trigger.Generation, LastTransitionTime: metav1.NewTime(now),
		})
	}
	status.ObservedGeneration = trigger.Generation
	set(v1.ConditionReady, ready)
	// kstatus wants these two absent unless true.
	for kind, holds := range map[string]bool{
		v1.ConditionReconciling: ready != metav1.ConditionTrue && reason == v1.ReasonStarting,
		v1.ConditionStalled:     ready != metav1.ConditionTrue && reason != v1.ReasonStarting,
	} {
		if holds {
			set(kind, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
}

func readiness(trigger *v1.AgentTrigger, fault *agentrun.Fault) (ready metav1.ConditionStatus, reason, message string) {
	listener, listens := trigger.Status.Listener, trigger.Spec.Schedule == nil
	switch {
	case fault != nil:
		return metav1.ConditionFalse, fault.Reason, fault.Message
	case listens && (listener == nil || listener.Reason == ""):
		return metav1.ConditionFalse, v1.ReasonStarting, "the listener is starting"
	case listens && listener.Reason != v1.ReasonListening:
		return metav1.ConditionFalse, listener.Reason, listener.Message
	case trigger.Spec.Suspend:
		return metav1.ConditionTrue, v1.ReasonSuspended, "no new runs start while spec.suspend is set"
	case listens:
		return metav1.ConditionTrue, listener.Reason, listener.Message
	}
	return metav1.ConditionTrue, v1.ReasonScheduled, "the next run is at " + trigger.Status.NextScheduleTime.UTC().Format(time.RFC3339)
}
