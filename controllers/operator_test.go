package controllers_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/featuregate"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/operator"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/backup"
)

// replica returns the options of a whole manager for this namespace, on a free port.
func (n namespace) replica(storeURL string) operator.Options {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	must(n.t, listener.Close())
	bucket, err := store.OpenBucket(n.t.Context(), storeURL)
	must(n.t, err)
	gates := featuregate.NewFeatureGate()
	must(n.t, gates.Add(operator.Features))
	return operator.Options{
		Namespace: "agentrun-system", WatchNamespaces: []string{n.name}, LeaderElect: true, WorkerImage: "worker", Gates: gates,
		GatewayAddress: listener.Addr().String(), GatewayURL: "https://" + listener.Addr().String(), MetricsAddress: "0",
		Bucket: bucket, StoreURL: storeURL,
	}
}

// dial calls a gateway as a pod would: with its CA, and a real token that is bound to it.
func (n namespace) dial(url string, pod *corev1.Pod, audience string) agentrunv1connect.WorkerServiceClient {
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences: []string{audience}, BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	must(n.t, n.SubResource("token").Create(n.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, token))
	roots := x509.NewCertPool()
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == workerenv.GatewayCA {
			roots.AppendCertsFromPEM([]byte(variable.Value))
		}
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return agentrunv1connect.NewWorkerServiceClient(&http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		request.Header.Set("Authorization", "Bearer "+token.Status.Token)
		request.Header.Set(workerenv.RunNameHeader, pod.Labels[v1.RunLabel])
		request.Header.Set(workerenv.RunUIDHeader, string(agentrun.OwningRun(pod)))
		return transport.RoundTrip(request)
	})}, url)
}

func TestAStandbyServesWorkersAndTakesOverIfItSharesTheStore(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkInvariants()
	start := func(options operator.Options) (stop func()) {
		return background(t, func(ctx context.Context) error { return operator.Run(ctx, configOf(managerAccount), options) })
	}
	volume := "file://" + t.TempDir()
	stopLeader := start(n.replica(volume))
	n.apply("AgentRun", "p", commandAgent+"prompt: go")
	pod := n.pod("p", 1)

	refusedFor(t, operator.Run(t.Context(), configOf(managerAccount), n.replica("file://"+t.TempDir())), "replicas must share")
	standby := n.replica(volume)
	stopStandby := start(standby)
	worker := n.dial(standby.GatewayURL, pod, workerpod.TokenAudience)
	n.eventually("the standby answers", func() bool {
		_, err := worker.Report(t.Context(), connect.NewRequest(setupEnded))
		return err == nil
	})
	n.await("p", "InProgress")
	_, err := n.dial(standby.GatewayURL, pod, "another").GetConfig(t.Context(), connect.NewRequest(&pb.GetConfigRequest{}))
	refusedFor(t, err, "unauthenticated")

	stopLeader()
	spawn := &pb.SpawnRequest{Children: []*pb.SpawnRequest_Child{{Name: "a", Prompt: "go"}}}
	_, err = worker.Spawn(t.Context(), connect.NewRequest(spawn))
	must(t, err)
	_, err = worker.Send(t.Context(), connect.NewRequest(&pb.SendRequest{CallId: "1", To: "a", Text: "hello"}))
	must(t, err)
	n.pod("p-a", 1)
	n.awaitMessage(agentrun.MessageName(get[v1.AgentRun](n, "p"), "1"), "Delivered")

	t.Run("and a new cluster goes on in the old one's folder", func(t *testing.T) {
		child := get[v1.AgentRun](n, "p-a")
		folder := filepath.Join(strings.TrimPrefix(volume, "file://"), string(get[corev1.Namespace](n, metav1.NamespaceSystem).UID))
		n.eventually("the child's status is saved", func() bool {
			saved, _ := os.ReadDir(filepath.Join(folder, "runs", n.name, string(child.UID), "status"))
			return len(saved) > 0
		})
		stopStandby()
		must(t, os.Rename(folder, filepath.Join(filepath.Dir(folder), "old")))
		objects, err := backup.Take(t.Context(), n, n.name)
		must(t, err)
		for _, object := range objects {
			must(t, errors.Join(n.Delete(t.Context(), object), n.Create(t.Context(), object)))
		}

		options := n.replica(volume)
		options.StoreFolder = "mistyped"
		refusedFor(t, operator.Run(t.Context(), configOf(managerAccount), options), "no cluster has used a folder of that name")
		options.StoreFolder = "old"
		start(options)
		n.pod("p-a", 2)
		n.awaitMessage(agentrun.MessageName(get[v1.AgentRun](n, "p"), "1"), "Delivered")
		if restored := get[v1.AgentRun](n, "p-a"); agentrun.ID(restored) != child.UID || restored.Status.Ledger.Inbox.Accepted != 2 {
			t.Errorf("the child is %+v", restored.Status)
		}
	})
}
