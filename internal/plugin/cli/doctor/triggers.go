package doctor

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// triggers goes by what each listener has found, since it is the one that must reach the forge with the credential.
func (d doctor) triggers(ctx context.Context) finding {
	var triggers v1.AgentTriggerList
	if err := d.cluster.List(ctx, &triggers, client.InNamespace(d.namespace)); err != nil {
		return failed(err)
	}
	if len(triggers.Items) == 0 {
		return finding{verdict: good, text: "there are none"}
	}
	found := finding{verdict: good}
	var lines []string
	for _, trigger := range triggers.Items {
		worsen := func(to verdict) {
			if found.verdict != broken {
				found.verdict = to
			}
		}
		ready := meta.FindStatusCondition(trigger.Status.Conditions, v1.ConditionReady)
		if ready == nil {
			ready = &metav1.Condition{Reason: v1.ReasonStarting, Message: "the operator has not taken it up yet"}
		}
		lines = append(lines, fmt.Sprintf("%s: %s", trigger.Name, ready.Message))
		switch listener := trigger.Status.Listener; {
		case ready.Reason == v1.ReasonStarting:
			worsen(warning)
		case ready.Status != metav1.ConditionTrue:
			worsen(broken)
		case listener != nil && listener.CanChangeWorkflows:
			worsen(warning)
			lines = append(lines, trigger.Name+": its credential can change CI's workflows, so an agent's branch could read CI's secrets")
			found.mend = "use a credential without that right, or give CI's secrets to protected branches only"
		}
	}
	found.text = strings.Join(lines, "\n")
	return found
}
