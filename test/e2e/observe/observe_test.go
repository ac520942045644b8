//go:build e2e

package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// private is in all that the traced runs say and hear.
const private = "private-text"

// scene is one story, since each change of the manager costs seconds.
type scene struct {
	*harness.Namespace
	t           *testing.T
	hook, slack *receiver
	collector   collector
	secret      *corev1.Secret
}

func TestOperatorTellsOfItsRunsByNotificationsMetricsAndTraces(t *testing.T) {
	ns := harness.New(t)
	s := scene{Namespace: ns, t: t, hook: startReceiver(t, ns.Cluster, true), slack: startReceiver(t, ns.Cluster, false), collector: startCollector(t, ns.Cluster)}
	s.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ManagerNamespace, Name: "agentrun-notifications"}}
	manager := ns.Manager()
	if err := ns.Client.Create(t.Context(), s.secret); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ns.Client.Delete(context.Background(), s.secret) })

	ns.Run("old", v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("true")})
	ns.Succeeds("old")
	s.configure(s.receivers(), `"receivers":["hook","team"]`)
	s.notificationOutlivesItsManager(manager)

	metrics := startPrometheus(t, ns.Cluster)
	s.configure("receivers:\n- url "+s.hook.url, "has the wrong type")
	metrics.await("agentrun_notification_config_valid == 0 and on () agentrun_runs")
	root := s.runWaitsThreeTimes()
	s.questionGoesToTheTeam()

	var told []string
	for _, event := range s.hook.got() {
		told = append(told, event.Subject+" "+event.Type)
	}
	want := []string{"brief dev.agentrun.run.success", "brief dev.agentrun.run.success", "patient dev.agentrun.run.success", "curious dev.agentrun.run.blocked"}
	if !slices.Equal(told, want) {
		t.Errorf("the webhook got %q, want %q", told, want)
	}
	if logs := ns.ManagerLogs(); strings.Contains(logs, secretPath) || strings.Contains(logs, signingKey) {
		t.Errorf("the manager logged a receiver's URL or key:\n%s", logs)
	}
	s.treeIsOneTrace(root)
	ns.Create(&v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: "monthly"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodMonth, MaxTokens: new(int64(1e9))}})
	for _, query := range []string{
		`agentrun_resumes_total{cause="UserInput"} >= 2`, `agentrun_resumes_total{cause="Lifecycle"} >= 1`,
		`agentrun_wait_duration_seconds_count >= 3`, `agentrun_wake_latency_seconds_count{worker="running"} >= 3`,
		`agentrun_tokens_total{type="output"} > 0`, `agentrun_runs{phase="Blocked"} >= 1`,
		`agentrun_model_tokens_total{run_namespace="` + ns.Name + `",type="output"} > 0`, `agentrun_budget_used_ratio{budget="monthly"} > 0`,
		`agentrun_notifications_total{receiver="team",outcome="delivered"} == 1`,
	} {
		metrics.await(query)
	}
	metrics.checkShippedQueries()
}

func (s scene) receivers() string {
	return fmt.Sprintf(`
receivers:
  - {name: hook, type: Webhook, url: %[2]q, allowHTTP: true, namespaces: [%[1]s], signingKeys: [%[4]s]}
  - {name: team, type: Slack, url: %[3]q, allowHTTP: true, namespaces: [%[1]s], labelSelector: team=web}
`, s.Name, s.hook.url, s.slack.url, signingKey)
}

// configure changes the Secret, and waits until the running manager has logged something.
func (s scene) configure(file, logged string) {
	s.t.Helper()
	earlier := strings.Count(s.ManagerLogs(), logged)
	s.Patch(s.secret, func() { s.secret.Data = map[string][]byte{"receivers.yaml": []byte(file)} })
	s.Eventually("the manager logs "+logged, func() bool {
		// Any change to a pod has the kubelet refresh its volumes, which it else does once a minute.
		for _, pod := range s.ManagerPods() {
			s.Patch(&pod, func() {
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "test/refreshed", time.Now().Format(time.TimeOnly))
			})
		}
		return strings.Count(s.ManagerLogs(), logged) > earlier
	})
}

// notificationOutlivesItsManager ends a run with a TTL of 0 while the receiver stalls. The new manager has traces on.
func (s scene) notificationOutlivesItsManager(manager *harness.Manager) {
	s.hook.stalls.Store(true)
	brief := v1.AgentRunSpec{Prompt: "go", Settings: harness.Script("true")}
	brief.TTLSecondsAfterDone = new(int32(0))
	s.Run("brief", brief)
	s.Eventually("the webhook is called", func() bool { return len(s.hook.got()) > 0 })
	s.Eventually("the TTL has passed", func() bool {
		return time.Since(s.Await("brief", harness.Done()).Status.Notification.Time.Time) > time.Second/2
	})
	s.hook.stalls.Store(false)
	manager.Change(func(spec *appsv1.DeploymentSpec) {
		container := &spec.Template.Spec.Containers[0]
		container.Env = append(container.Env, corev1.EnvVar{Name: "OTEL_EXPORTER_OTLP_ENDPOINT", Value: s.collector.endpoint})
	})
	s.Eventually("the TTL has deleted the run", func() bool { return !s.Get("brief", &v1.AgentRun{}) })
	if got := s.hook.got(); len(got) != 2 || got[0] != got[1] {
		s.t.Fatalf("want the same event from both managers, and no other: got %+v", got)
	}
}

// runWaitsThreeTimes waits twice for a person and once for a child, and then succeeds.
func (s scene) runWaitsThreeTimes() *v1.AgentRun {
	wait := modelserver.Call("wait_for_events", "{}")
	parent := modelserver.Steps(
		modelserver.Call("shell", `{"command":"echo `+private+`"}`), wait, wait,
		modelserver.Call("run_agents", `{"agents":[{"name":"a","prompt":"`+private+`"}]}`).Call("wait_for_events", "{}"),
		modelserver.Say(private),
	)
	childMayEnd := make(chan struct{})
	model := s.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Number == 1 || request.Step() > 0 {
			return parent(request)
		}
		select {
		case <-childMayEnd:
		case <-s.t.Context().Done():
		}
		return modelserver.Say(private)
	})
	s.Run("patient", v1.AgentRunSpec{Prompt: private, Settings: model.Settings()})
	for turn := range int32(2) {
		s.Await("patient", harness.Turn(turn+1), harness.Phase(v1.PhaseWaitingForEvents))
		s.Send("patient", private)
	}
	s.Await("patient", harness.Turn(3), harness.Phase(v1.PhaseWaitingForEvents))
	close(childMayEnd)
	return s.Succeeds("patient", harness.Turn(4), delivered(1))
}

func delivered(count int32) harness.Condition {
	return harness.That("rid of its notifications", func(run *v1.AgentRun) bool {
		return run.Status.Ledger.Outbox.Queued == count && len(run.Status.Ledger.Outbox.Pending) == 0
	})
}

func (s scene) questionGoesToTheTeam() {
	s.Create(&v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: "curious", Labels: map[string]string{"team": "web"}},
		Spec:       v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(`agentrun ask 'Which <b>ranch?'`)},
	})
	s.Await("curious", delivered(1))
	if got := s.slack.got(); len(got) != 1 || !strings.HasSuffix(got[0].Text, "/curious has a question") || !strings.Contains(got[0].body, "lt;b") {
		s.t.Errorf("Slack got %+v", got)
	}
}

func (s scene) treeIsOneTrace(root *v1.AgentRun) {
	want := map[string]int{
		" > create_agent patient":                         1,
		"create_agent patient > invoke_agent patient":     4,
		"create_agent patient > wait_for_events":          3,
		"invoke_agent patient > chat scripted":            5,
		"invoke_agent patient > execute_tool shell":       1,
		"invoke_agent patient > execute_tool run_agents":  1,
		"create_agent patient > create_agent patient-a":   1,
		"create_agent patient-a > invoke_agent patient-a": 1,
		"invoke_agent patient-a > chat scripted":          1,
	}
	// Spans are made side by side, so none is sure to be the last.
	var got map[string]int
	defer func() { s.t.Logf("the trace has %v", got) }()
	s.Eventually(fmt.Sprint("the trace has ", want), func() bool {
		got = s.collector.outline(root)
		return maps.Equal(got, want)
	})
	if received := string(s.collector.received()); strings.Contains(received, private) {
		s.t.Errorf("the spans hold what was said:\n%s", received)
	}
}
