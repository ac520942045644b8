//go:build e2e

package triggers

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestAScheduleStartsARunAtItsTimeWithNoPodOfItsOwn(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Template("nightly", harness.Script(`agentrun finish Done`))
	trigger := ns.Trigger("nightly", v1.AgentTriggerSpec{TemplateName: "nightly", Prompt: "Review.", Schedule: &v1.ScheduleTrigger{Cron: "* * * * *", TimeZone: "Asia/Kathmandu"}})
	ns.AwaitTrigger("nightly", v1.ReasonScheduled)
	ns.Eventually("its time has come", func() bool { return ns.Get("nightly", trigger) && trigger.Status.LastScheduleTime != nil })
	due := trigger.Status.LastScheduleTime
	run := ns.Succeeds(fmt.Sprint("nightly-", due.Unix()/60))
	expect.Equal(t, "the prompt", run.Spec.Prompt, "Review.")
	expect.Equal(t, "it was early", run.CreationTimestamp.Before(due), false)
	var pods corev1.PodList
	ns.List(&pods, client.HasLabels{v1.ListenerLabel})
	expect.Equal(t, "listeners", len(pods.Items), 0)
}
