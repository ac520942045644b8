package controllers_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/gateway"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/trigger"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/forgetest"
)

func (m *managed) listenerPod(name string) (pod *corev1.Pod) {
	m.t.Helper()
	m.eventually(name+" has a listener", func() bool {
		if listener := get[v1.AgentTrigger](m.namespace, name).Status.Listener; listener != nil {
			pod = get[corev1.Pod](m.namespace, listener.PodName)
		}
		return pod != nil
	})
	return pod
}

// callAs calls the gateway with a real token of a pod, which claims to be a trigger's listener.
func (m *managed) callAs(pod *corev1.Pod, trigger string) agentrunv1connect.ListenerServiceClient {
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences: []string{workerpod.TokenAudience}, BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	must(m.t, m.SubResource("token").Create(m.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, token))
	server := httptest.NewServer(gateway.Handler(gateway.Options{Runs: m.runs, Triggers: m.triggers, Client: m.runs.Client, Live: m.runs.Live}))
	m.t.Cleanup(server.Close)
	return agentrunv1connect.NewListenerServiceClient(&http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		request.Header.Set("Authorization", "Bearer "+token.Status.Token)
		request.Header.Set(workerenv.RunNameHeader, trigger)
		return http.DefaultTransport.RoundTrip(request)
	})}, server.URL)
}

func (m *managed) awaitHealth(name, want string) {
	m.t.Helper()
	m.eventually(name+" reads as "+want, func() bool { return strings.HasPrefix(m.health("AgentTrigger", name), want) })
}

func TestALabelStartsARunThatQueuesHearsCommentsAndIsCancelled(t *testing.T) {
	t.Parallel()
	m, repo := newManaged(t), forgeserver.GitHub(t, "127.0.0.1")
	first, second := repo.OpenIssue(forgetest.Writer, "One", ""), repo.OpenIssue(forgetest.Writer, "Two", "")
	repo.Label(first, "agent")
	repo.Label(second, "agent")
	m.apply("AgentTemplate", "default", strings.TrimSuffix(commandAgent, ", "))
	m.apply("AgentTrigger", "app", `maxActiveRuns: 1, forge: {type: GitHub, secretName: forge, pollSeconds: 1, url: "`+repo.URL()+`"}`)
	m.awaitHealth("app", "InProgress and Progressing")

	webhooks, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	options := trigger.Options{
		Gateway: m.callAs(m.listenerPod("app"), "app"), SecretDir: t.TempDir(), SecretName: "forge", Webhooks: webhooks,
		Masker: secret.NewMasker(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	background(t, func(ctx context.Context) error { return trigger.Run(ctx, options) })
	m.awaitHealth("app", `Failed and Degraded (the Secret "forge" is missing`)
	must(t, os.WriteFile(filepath.Join(options.SecretDir, "token"), []byte(repo.Token()), 0o600))
	m.awaitHealth("app", "Current and Healthy")

	m.await("app-1", "Pending Starting")
	m.await("app-2", "Pending Queued")
	repo.Comment(forgetest.Writer, second, "And this.")
	m.eventually("the queued run has the comment", func() bool { return get[v1.AgentRun](m.namespace, "app-2").Status.Ledger.Inbox.Accepted == 2 })
	repo.Unlabel(first, "agent")
	m.await("app-1", "Cancelled")
	m.await("app-2", "Pending Starting")
}

func TestAListenerActsOnlyForItsOwnTriggerAndOnItsOwnRuns(t *testing.T) {
	t.Parallel()
	m := newManaged(t)
	m.apply("AgentTrigger", "app", `forge: {type: Gitea, secretName: forge, url: "https://git.example.com/team/app"}`)
	m.apply("AgentTrigger", "hook", `prompt: go, webhook: {secretName: hook}`)
	m.apply("AgentRun", "app-1", commandAgent+"prompt: go")
	old, worker := m.listenerPod("app"), m.pod("app-1", 1)
	ask := func(pod *corev1.Pod) error {
		_, err := m.callAs(pod, "app").GetTrigger(t.Context(), connect.NewRequest(&pb.GetTriggerRequest{}))
		return err
	}
	must(t, ask(old))
	refusedFor(t, ask(worker), "permission_denied")
	refusedFor(t, ask(m.listenerPod("hook")), "permission_denied")

	listener, run := m.callAs(old, "app"), get[v1.AgentRun](m.namespace, "app-1")
	_, err := listener.UpdateRun(t.Context(), connect.NewRequest(&pb.UpdateRunRequest{Name: run.Name, Uid: string(run.UID), Cancel: new(true)}))
	refusedFor(t, err, "does not follow")
	_, err = listener.StartRun(t.Context(), connect.NewRequest(&pb.StartRunRequest{Subject: &pb.Subject{Number: 1}}))
	refusedFor(t, err, "another AgentRun has the name")

	must(t, m.patch("AgentTrigger", "app", "forge: {secretName: other}"))
	m.eventually("another pod has the other Secret", func() bool { return m.listenerPod("app").UID != old.UID })
	m.eventually("the old one no longer counts", func() bool {
		_, err := listener.GetTrigger(t.Context(), connect.NewRequest(&pb.GetTriggerRequest{}))
		return connect.CodeOf(err) == connect.CodePermissionDenied
	})
}

func TestAScheduleReplacesItsRunAndDoesNotRepeatOneThatWasDeleted(t *testing.T) {
	t.Parallel()
	m := newManaged(t)
	m.apply("AgentTemplate", "default", strings.TrimSuffix(commandAgent, ", "))
	m.apply("AgentTrigger", "daily", `prompt: go, schedule: {cron: "@daily", concurrencyPolicy: Replace}`)
	m.awaitHealth("daily", "Current and Healthy")
	var runs v1.AgentRunList
	nextDay := func(want int) {
		before := get[v1.AgentTrigger](m.namespace, "daily")
		m.pass(24*time.Hour, before.DeepCopy())
		m.eventually("the day has its run", func() bool {
			return !get[v1.AgentTrigger](m.namespace, "daily").Status.LastScheduleTime.Equal(before.Status.LastScheduleTime)
		})
		must(t, m.List(t.Context(), &runs, client.MatchingLabels{v1.TriggerLabel: "daily"}))
		expect.Equal(t, "runs", len(runs.Items), want)
	}
	nextDay(1)
	nextDay(2)
	m.await(runs.Items[0].Name, "Cancelled")
	must(t, m.Delete(t.Context(), &runs.Items[1]))
	nextDay(2)
}
