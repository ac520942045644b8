package gateway_test

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"connectrpc.com/connect"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/memcluster"
)

// bench is a manager's gateway, served over HTTP/2.
type bench struct {
	*memcluster.Cluster
	t       *testing.T
	manager *memcluster.Manager
	server  *httptest.Server
}

// cases are named as the rule that each checks. Each gets the worker of a run "p" in its first turn.
type cases map[string]func(b *bench, p *worker)

func (all cases) check(t *testing.T) {
	for name, check := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, memcluster.New(t))
			check(b, b.start("p", v1.AgentRunSpec{Prompt: "go"}))
		})
	}
}

// newBench starts one more replica on a cluster.
func newBench(t *testing.T, cluster *memcluster.Cluster) *bench {
	b := &bench{Cluster: cluster, t: t, manager: cluster.NewManager()}
	b.server = httptest.NewUnstartedServer(b.manager.Gateway)
	b.server.EnableHTTP2 = true
	b.server.StartTLS()
	t.Cleanup(b.server.Close)
	return b
}

type worker struct {
	agentrunv1connect.WorkerServiceClient
	b       *bench
	headers http.Header
}

func (w *worker) Do(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, w.headers)
	return w.b.server.Client().Do(request)
}

func (b *bench) caller(headers http.Header, options ...connect.ClientOption) *worker {
	w := &worker{b: b, headers: headers}
	w.WorkerServiceClient = agentrunv1connect.NewWorkerServiceClient(w, b.server.URL, options...)
	return w
}

// boot returns the worker of a run's latest pod, with its set-up ended.
func (b *bench) boot(run string) *worker {
	b.t.Helper()
	b.manager.Settle()
	w := b.caller(b.Credentials(b.Pod(run), workerpod.TokenAudience))
	w.report(&pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}})
	return w
}

func (b *bench) start(run string, spec v1.AgentRunSpec) *worker {
	b.t.Helper()
	b.Start(run, spec)
	return b.boot(run)
}

func call[Q, A any](b *bench, rpc func(context.Context, *connect.Request[Q]) (*connect.Response[A], error), request *Q) (*A, error) {
	response, err := rpc(b.t.Context(), connect.NewRequest(request))
	if err != nil {
		return nil, err
	}
	return response.Msg, nil
}

func (w *worker) report(request *pb.ReportRequest) {
	w.b.t.Helper()
	_, err := call(w.b, w.Report, request)
	w.b.must(err)
}

func (w *worker) finish(turn int32) {
	w.b.t.Helper()
	w.report(&pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{
		Number: turn, Outcome: &pb.TurnEnded_Finished_{Finished: &pb.TurnEnded_Finished{Success: true}},
	}}})
}

// spawn takes names and prompts in turn, and returns each child's error.
func (w *worker) spawn(pairs ...string) (refusals []string) {
	w.b.t.Helper()
	request := &pb.SpawnRequest{}
	for i := 0; i < len(pairs); i += 2 {
		request.Children = append(request.Children, &pb.SpawnRequest_Child{Name: pairs[i], Prompt: pairs[i+1]})
	}
	response, err := call(w.b, w.Spawn, request)
	w.b.must(err)
	for _, result := range response.GetResults() {
		refusals = append(refusals, result.GetError())
	}
	return refusals
}

func (w *worker) send(id, to, text string) error {
	_, err := call(w.b, w.Send, &pb.SendRequest{CallId: id, To: to, Text: text})
	return err
}

func (w *worker) ping() error {
	_, err := call(w.b, w.GetConfig, &pb.GetConfigRequest{})
	return err
}

func (w *worker) watch(after int64) *connect.ServerStreamForClient[pb.WatchResponse] {
	stream, err := w.Watch(w.b.t.Context(), connect.NewRequest(&pb.WatchRequest{AfterInput: after}))
	w.b.must(err)
	return stream
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) require(holds bool, got any) {
	b.t.Helper()
	if !holds {
		b.t.Fatalf("got %+v", got)
	}
}

func (b *bench) refused(err error, code connect.Code, words string) {
	b.t.Helper()
	if err == nil || connect.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		b.t.Fatalf("got %v, want %v with %q", err, code, words)
	}
}
