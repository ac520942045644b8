package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

// refusedEverywhere tries each procedure of the protocol, including any that is added later.
func (w *worker) refusedEverywhere(status int) {
	b := w.b
	b.t.Helper()
	version, service := b.Version(), pb.File_agentrun_v1_worker_proto.Services().Get(0)
	for i := range service.Methods().Len() {
		method := service.Methods().Get(i).Name()
		request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, fmt.Sprintf("%s/%s/%s", b.server.URL, service.FullName(), method), nil)
		b.must(err)
		request.Header.Set("Content-Type", "application/proto")
		response, err := w.Do(request)
		b.must(err)
		body, err := io.ReadAll(response.Body)
		b.must(errors.Join(err, response.Body.Close()))
		b.require(response.StatusCode == status, fmt.Sprintf("%s for %s: %s", response.Status, method, body))
	}
	b.require(b.Version() == version, "a write")
}

func TestTheGatewayRefuses(t *testing.T) {
	cases{
		"a call without a token": func(_ *bench, p *worker) {
			p.headers.Del("Authorization")
			p.refusedEverywhere(http.StatusUnauthorized)
		},
		"a token that the API server does not know": func(_ *bench, p *worker) {
			p.headers.Set("Authorization", "Bearer made-up")
			p.refusedEverywhere(http.StatusUnauthorized)
		},
		"a token for another audience": func(b *bench, _ *worker) {
			b.caller(b.Credentials(b.Pod("p"), "https://kubernetes.default.svc")).refusedEverywhere(http.StatusUnauthorized)
		},
		"another run's token": func(b *bench, p *worker) {
			p.headers.Set("Authorization", b.start("q", v1.AgentRunSpec{}).headers.Get("Authorization"))
			p.refusedEverywhere(http.StatusForbidden)
		},
		"a pod of the right name in another namespace": func(b *bench, _ *worker) {
			pod := b.Pod("p")
			pod.Namespace = "other"
			b.caller(b.Credentials(pod, workerpod.TokenAudience)).refusedEverywhere(http.StatusForbidden)
		},
		"another pod of the right name, even before the real one has called": func(b *bench, _ *worker) {
			b.Start("q", v1.AgentRunSpec{})
			b.manager.Settle()
			pod := b.Pod("q")
			pod.UID = "other"
			b.caller(b.Credentials(pod, workerpod.TokenAudience)).refusedEverywhere(http.StatusForbidden)
		},
		"an old execution": func(b *bench, p *worker) {
			b.must(b.Delete(b.t.Context(), b.Pod("p")))
			b.must(b.boot("p").ping())
			p.refusedEverywhere(http.StatusForbidden)
		},
		"the worker of a deleted run, under a new run of that name": func(b *bench, p *worker) {
			b.must(b.Delete(b.t.Context(), b.Run("p")))
			p.headers.Set(workerenv.RunUIDHeader, b.start("p", v1.AgentRunSpec{}).headers.Get(workerenv.RunUIDHeader))
			p.refusedEverywhere(http.StatusForbidden)
		},
		"a run's name that is no name": func(_ *bench, p *worker) {
			p.headers.Set(workerenv.RunNameHeader, "../p")
			p.refusedEverywhere(http.StatusForbidden)
		},
		"the report of a cancelled run's worker, even with a stale cache": func(b *bench, p *worker) {
			stale := newBench(b.t, b.Cluster)
			b.Cancel("p", v1.CancelSelf)
			b.manager.Settle()
			_, err := call(b, stale.caller(p.headers).Report, &pb.ReportRequest{})
			b.refused(err, connect.CodePermissionDenied, "current execution")
		},
		"a worker whose execution has ended": func(b *bench, p *worker) {
			b.Cancel("p", v1.CancelSelf)
			b.manager.Settle()
			p.refusedEverywhere(http.StatusForbidden)
		},
		"no worker for good only because its own cache is stale": func(b *bench, _ *worker) {
			stale := newBench(b.t, b.Cluster)
			q := stale.caller(b.start("q", v1.AgentRunSpec{}).headers)
			b.refused(q.ping(), connect.CodeUnavailable, "")
			stale.manager.Sync()
			b.must(q.ping())
		},
	}.check(t)
}

func TestLimitsOnCalls(t *testing.T) {
	cases{
		"a pod that calls too often is turned away, and others are not": func(b *bench, p *worker) {
			q := b.start("q", v1.AgentRunSpec{})
			// The burst is 500 such calls, and 50 a second come back.
			var err error
			for calls := 0; err == nil && calls < 20_000; calls++ {
				err = p.ping()
			}
			b.refused(err, connect.CodeUnavailable, "too many calls")
			b.must(q.ping())
		},
		"a pod holds a bounded number of calls open, over any number of connections": func(b *bench, p *worker) {
			for range 32 {
				stream := p.watch(0)
				b.require(stream.Receive(), stream.Err())
			}
			b.refused(p.ping(), connect.CodeUnavailable, "too many calls")
		},
		"a request past the protocol's size is refused": func(b *bench, p *worker) {
			_, err := call(b, p.Append, &pb.AppendRequest{Number: 1, Segment: make([]byte, workerenv.MaxRPCBytes)})
			b.refused(err, connect.CodeResourceExhausted, "larger than")
		},
		"a compressed request is refused": func(b *bench, p *worker) {
			err := b.caller(p.headers, connect.WithSendGzip()).send("1", "parent", strings.Repeat("x", 1000))
			b.refused(err, connect.CodeUnimplemented, "gzip")
		},
		"a tree's files have a limit, which the refusal names": func(b *bench, p *worker) {
			_, err := p.putBlob(slices.Repeat([]byte("x"), memcluster.StoreLimit+1))
			b.refused(err, connect.CodeResourceExhausted, "max-tree-files-size")
		},
	}.check(t)
}
