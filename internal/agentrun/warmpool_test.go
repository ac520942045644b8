package agentrun_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/test/expect"
)

func TestAPoolKeepsItsReplicasPrepared(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	type pod = agentrun.WarmPod
	preparing := pod{Fingerprint: "now", Created: now}
	prepared := func(ago time.Duration) pod { return pod{Fingerprint: "now", PreparedAt: now.Add(-ago)} }
	failed := func(ago time.Duration, before int32) pod {
		return pod{Fingerprint: "now", Created: now.Add(-ago), Failures: before, Pod: agentrun.Pod{Loss: &agentrun.Loss{Message: "npm failed"}}}
	}
	with := func(p pod, change func(*pod)) pod { change(&p); return p }
	for rule, c := range map[string]struct {
		replicas int32
		pods     []pod
		want     string
		revisit  time.Duration
	}{
		"an empty pool is filled": {2, nil, "delete [], create [0 0], 0 ready, Preparing: 0 of 2 pods are prepared", 0},
		"a full one is left alone until a pod grows old": {2, []pod{prepared(0), prepared(time.Minute)},
			"delete [], create [], 2 ready, Prepared: 2 of 2 pods are prepared", 29 * time.Minute},
		"of too many, the prepared stay": {1, []pod{preparing, prepared(0)}, "delete [a], create [], 1 ready, Prepared: 1 of 1 pods are prepared", 30 * time.Minute},
		"without replicas, all go":       {0, []pod{prepared(0), failed(0, 0), prepared(40 * time.Minute)}, "delete [a b c], create [], 0 ready", 0},
		"a pod of another template or operator is replaced": {1, []pod{with(prepared(0), func(p *pod) { p.Fingerprint = "earlier" })},
			"delete [a], create [0], 0 ready, Preparing: 0 of 1 pods are prepared", 0},
		"so is one that the operator did not make": {1, []pod{with(prepared(0), func(p *pod) { p.UID = "forged" })},
			"delete [a], create [0], 0 ready, Preparing: 0 of 1 pods are prepared", 0},
		"an old pod serves until a new one is prepared": {1, []pod{prepared(40 * time.Minute)},
			"delete [], create [0], 1 ready, Prepared: 1 of 1 pods are prepared", 20 * time.Minute},
		"and then goes":          {1, []pod{prepared(40 * time.Minute), prepared(0)}, "delete [a], create [], 1 ready, Prepared: 1 of 1 pods are prepared", 30 * time.Minute},
		"or at twice its age":    {1, []pod{prepared(time.Hour), preparing}, "delete [a], create [], 0 ready, Preparing: 0 of 1 pods are prepared", time.Hour},
		"a failure backs off":    {1, []pod{failed(0, 2)}, "delete [], create [], 0 ready, PrepareFailed: a: npm failed", 40 * time.Second},
		"and is then tried anew": {1, []pod{failed(40*time.Second, 2)}, "delete [a], create [3], 0 ready, PrepareFailed: a: npm failed", 0},
		"within ten minutes":     {1, []pod{failed(0, 1000)}, "delete [], create [], 0 ready, PrepareFailed: a: npm failed", 10 * time.Minute},
		"an eviction is no failure": {1, []pod{with(preparing, func(p *pod) { p.Loss = &agentrun.Loss{Disruption: true} })},
			"delete [a], create [0], 0 ready, Preparing: 0 of 1 pods are prepared", 0},
		"a pod that cannot start says why": {1, []pod{with(preparing, func(p *pod) { p.Fault = &agentrun.Fault{Reason: "SecretNotFound", Message: "no llm"} })},
			"delete [], create [], 0 ready, SecretNotFound: no llm", time.Hour},
		"one that hangs has failed": {1, []pod{with(preparing, func(p *pod) { p.Created = now.Add(-time.Hour) })},
			"delete [a], create [1], 0 ready, PrepareFailed: a: it was not prepared within an hour", 0},
	} {
		t.Run(rule, func(t *testing.T) {
			template := &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Warm: &v1.WarmPool{Replicas: c.replicas}}}
			for i := range c.pods {
				if c.pods[i].Name = string(rune('a' + i)); c.pods[i].UID == "" {
					c.pods[i].UID = types.UID(c.pods[i].Name)
					template.Status.WarmPods = append(template.Status.WarmPods, c.pods[i].UID)
				}
			}
			plan := agentrun.DecidePool(template, "now", c.pods, now)
			plan.Record(template)
			var deleted []string
			for _, pod := range plan.Delete {
				deleted = append(deleted, pod.Name)
			}
			slices.Sort(deleted)
			got := fmt.Sprintf("delete %v, create %v, %d ready", deleted, plan.Create, template.Status.WarmReady)
			if warm := meta.FindStatusCondition(template.Status.Conditions, v1.TemplateWarm); warm != nil {
				got += ", " + warm.Reason + ": " + warm.Message
			}
			expect.Equal(t, "the plan", got, c.want)
			expect.Equal(t, "the next visit", max(plan.RevisitAt.Sub(now), 0), c.revisit)
		})
	}
}
