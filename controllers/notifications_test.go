package controllers_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/notify"
	"agentrun.dev/agentrun/internal/manager/operator"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// It is not parallel, since whole managers share one lease and one store's identity.
func TestANotificationOutlastsABadFileATTLAndAChangeOfLeader(t *testing.T) {
	n := newNamespace(t)
	n.checkInvariants()
	t.Cleanup(func() {
		admin, _ := startAPIServer()
		identity := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "agentrun-system", Name: "agentrun-store-identity"}}
		must(t, admin.Delete(context.Background(), identity))
	})
	ids, answers := make(chan string, 10), atomic.Bool{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stalls := !answers.Load()
		_, _ = io.Copy(io.Discard, r.Body)
		if ids <- r.Header.Get("webhook-id"); stalls {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(receiver.Close)
	volume, folder := "file://"+t.TempDir(), t.TempDir()
	configure := func(text string) { must(t, os.WriteFile(filepath.Join(folder, notify.FileName), []byte(text), 0o600)) }
	start := func() (url string, stop func()) {
		options := n.replica(volume)
		options.NotificationsDir = folder
		return options.GatewayURL, background(t, func(ctx context.Context) error { return operator.Run(ctx, configOf(managerAccount), options) })
	}

	configure("receivers: {")
	_, stopLeader := start()
	n.apply("AgentRun", "p", commandAgent+"prompt: go, ttlSecondsAfterDone: 0")
	pod := n.pod("p", 1)
	standby, _ := start()
	worker := n.dial(standby, pod, workerpod.TokenAudience)
	n.eventually("the standby has ended the run", func() bool {
		_, err := worker.Report(t.Context(), connect.NewRequest(&pb.ReportRequest{Event: &pb.ReportRequest_Failure{Failure: &pb.Failure{}}}))
		return err == nil
	})
	want := string(n.await("p", "Error").UID) + "-1"

	configure("receivers: [{name: hook, type: Webhook, allowHTTP: true, url: '" + receiver.URL + "', signingKeys: [" + strings.Repeat("test", 8) + "]}]")
	n.eventually("the leader has called the receiver", func() bool { return len(ids) > 0 })
	answers.Store(true)
	stopLeader()
	n.eventually("the TTL has deleted the run", func() bool { return get[v1.AgentRun](n, "p") == nil })
	if count := len(ids); count != 2 || <-ids != want || <-ids != want {
		t.Errorf("got %d requests, want %s from each leader", count, want)
	}
}
