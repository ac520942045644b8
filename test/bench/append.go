package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/harness"
)

// measureAppend appends through the gateway, in the place of two waiting workers.
func measureAppend(ctx context.Context, b *bench) ([]row, error) {
	gateway, err := b.dialGateway(ctx)
	if err != nil {
		return nil, err
	}
	short, err := b.appender(ctx, gateway, "short", 10)
	if err != nil {
		return nil, err
	}
	long, err := b.appender(ctx, gateway, "long", 10_000)
	if err != nil {
		return nil, err
	}
	return compare(row{what: "transcript append at 10,000 entries", baseline: "at 10", target: 1.2}, 100, 5*time.Millisecond, long, short)
}

// appender starts a run, fills its transcript with one entry per segment, and times further appends.
func (b *bench) appender(ctx context.Context, gateway agentrunv1connect.WorkerServiceClient, name string, entries int64) (timer, error) {
	run, _ := b.newRun(name, always(waitForEvents))
	run, err := b.startWaiting(ctx, run)
	if err != nil {
		return nil, err
	}
	token, err := b.kubectl(ctx, "exec", run.Status.Execution.PodName, "--container", "worker", "--", "cat", workerenv.TokenFile)
	if err != nil {
		return nil, err
	}
	segment, err := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{
		Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: strings.Repeat("output ", 100)}},
	}}})
	stored := run.Status.Ledger.Segments
	appendOne := func(int) (time.Duration, error) {
		stored++
		request := connect.NewRequest(&pb.AppendRequest{Number: stored, Segment: segment})
		request.Header().Set("Authorization", "Bearer "+token)
		request.Header().Set(workerenv.RunNameHeader, run.Name)
		request.Header().Set(workerenv.RunUIDHeader, string(run.UID))
		start := time.Now()
		_, err := gateway.Append(ctx, request)
		return time.Since(start), err
	}
	for err == nil && stored < entries {
		_, err = appendOne(0)
	}
	return appendOne, err
}

// dialGateway reaches the gateway by a port-forward that lasts as long as ctx.
func (b *bench) dialGateway(ctx context.Context) (agentrunv1connect.WorkerServiceClient, error) {
	var ca corev1.Secret
	if err := b.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "agentrun-gateway-ca"}, &ca); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Data[corev1.TLSCertKey])

	address, err := harness.PortForward(ctx, operatorNamespace, "service/agentrun-gateway", "443")
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{
		RootCAs: roots, ServerName: "agentrun-gateway." + operatorNamespace + ".svc", MinVersion: tls.VersionTLS13,
	}}
	return agentrunv1connect.NewWorkerServiceClient(&http.Client{Transport: transport}, "https://"+address), nil
}
