package agentrun

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// SampleRun is a run without a name that has just started with these settings.
func SampleRun(namespace string, settings *v1.Settings) *Node {
	return &Node{Run: &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Status:     v1.AgentRunStatus{Phase: v1.PhasePending, Settings: settings, Execution: &v1.Execution{Number: 1, State: v1.ExecutionStarting}},
	}}
}

// SetTemplateConditions records why no pod can be built for a template's SampleRun, or with nil that one can.
func SetTemplateConditions(template *v1.AgentTemplate, fault error, now time.Time) {
	status := &template.Status
	status.ObservedGeneration = template.Generation
	condition := metav1.Condition{
		Type: v1.TemplateReady, Status: conditionStatus(fault == nil), Reason: "Valid", ObservedGeneration: template.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if fault == nil {
		meta.SetStatusCondition(&status.Conditions, condition)
		meta.RemoveStatusCondition(&status.Conditions, v1.ConditionStalled)
		return
	}
	condition.Reason, condition.Message = v1.ReasonInvalidSettings, line(fault.Error())
	meta.SetStatusCondition(&status.Conditions, condition)
	condition.Type, condition.Status = v1.ConditionStalled, metav1.ConditionTrue
	meta.SetStatusCondition(&status.Conditions, condition)
}
