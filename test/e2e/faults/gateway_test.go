//go:build e2e

package faults

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

const gatewayAudience = workerpod.TokenAudience

// gateway is a port-forward to one manager.
type gateway struct {
	address   string
	transport *http.Transport
}

func dialGateway(t *testing.T, ns *harness.Namespace) gateway {
	t.Helper()
	return dialManager(t, ns, "deployment/"+harness.ManagerName)
}

func dialManager(t *testing.T, ns *harness.Namespace, target string) gateway {
	t.Helper()
	trust, err := ns.Clientset.CoreV1().ConfigMaps(harness.ManagerNamespace).Get(t.Context(), viewerenv.TrustConfigMap, metav1.GetOptions{})
	expect.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(trust.Data[viewerenv.CAKey]))
	return gateway{
		address: ns.Forward(harness.ManagerNamespace, target, viewerenv.PortName),
		transport: &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: trust.Data[viewerenv.ServerNameKey]},
			ForceAttemptHTTP2: true,
		},
	}
}

type workerAPI = agentrunv1connect.WorkerServiceClient

// as calls the gateway with a token, if there is one, in the name of a run.
func (g gateway) as(token string, run *v1.AgentRun) workerAPI {
	return agentrunv1connect.NewWorkerServiceClient(caller{g.transport, token, run}, "https://"+g.address)
}

type caller struct {
	transport http.RoundTripper
	token     string
	run       *v1.AgentRun
}

func (c caller) Do(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	request.Header.Set(workerenv.RunNameHeader, c.run.Name)
	request.Header.Set(workerenv.RunUIDHeader, string(c.run.UID))
	return c.transport.RoundTrip(request)
}

// podToken has the API server issue a token as the kubelet would for pod.
func podToken(t *testing.T, ns *harness.Namespace, pod *corev1.Pod, audiences ...string) string {
	t.Helper()
	return accountToken(t, ns, pod.Spec.ServiceAccountName, authenticationv1.TokenRequestSpec{
		Audiences:      audiences,
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
}

func accountToken(t *testing.T, ns *harness.Namespace, account string, spec authenticationv1.TokenRequestSpec) string {
	t.Helper()
	issued, err := ns.Clientset.CoreV1().ServiceAccounts(ns.Name).CreateToken(t.Context(), account,
		&authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
	expect.NoError(t, err)
	return issued.Status.Token
}

func getConfig(ctx context.Context, api workerAPI) error {
	_, err := api.GetConfig(ctx, connect.NewRequest(&pb.GetConfigRequest{}))
	return err
}

func wantFenced(t *testing.T, api workerAPI) {
	t.Helper()
	wantRefused(t, api, connect.CodePermissionDenied)
}

// wantRefused tries every procedure of the worker protocol.
func wantRefused(t *testing.T, api workerAPI, want connect.Code) {
	t.Helper()
	ctx := t.Context()
	for procedure, call := range map[string]func() error{
		"GetConfig":     func() error { return getConfig(ctx, api) },
		"Append":        func() error { return unary(ctx, api.Append, &pb.AppendRequest{Number: 1000}) },
		"Report":        func() error { return unary(ctx, api.Report, &pb.ReportRequest{}) },
		"PrepareWait":   func() error { return unary(ctx, api.PrepareWait, &pb.PrepareWaitRequest{}) },
		"Spawn":         func() error { return unary(ctx, api.Spawn, &pb.SpawnRequest{}) },
		"Send":          func() error { return unary(ctx, api.Send, &pb.SendRequest{CallId: "1", Text: "hello"}) },
		"GetChildFiles": func() error { return unary(ctx, api.GetChildFiles, &pb.GetChildFilesRequest{}) },
		"GetBlob":       func() error { return streamed(api.GetBlob(ctx, connect.NewRequest(&pb.GetBlobRequest{}))) },
		"Watch":         func() error { return streamed(api.Watch(ctx, connect.NewRequest(&pb.WatchRequest{}))) },
		"ReadTranscript": func() error {
			return streamed(api.ReadTranscript(ctx, connect.NewRequest(&pb.ReadTranscriptRequest{})))
		},
		"PutBlob": func() error {
			_, err := api.PutBlob(ctx).CloseAndReceive()
			return err
		},
	} {
		// All port-forwards share one address, and so its allowance of bad tokens.
		err := retry.OnError(persistent, func(err error) bool { return strings.Contains(err.Error(), "too many bad tokens") }, call)
		if connect.CodeOf(err) != want {
			t.Errorf("%s answered %v, want %s", procedure, err, want)
		}
	}
}

func unary[Request, Response any](
	ctx context.Context, rpc func(context.Context, *connect.Request[Request]) (*connect.Response[Response], error), request *Request,
) error {
	_, err := rpc(ctx, connect.NewRequest(request))
	return err
}

func streamed[Response any](stream *connect.ServerStreamForClient[Response], err error) error {
	if err != nil {
		return err
	}
	defer stream.Close()
	stream.Receive()
	return stream.Err()
}
