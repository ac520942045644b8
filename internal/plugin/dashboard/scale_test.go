package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/dashboard/board"
	"agentrun.dev/agentrun/internal/plugin/dashboard/conversation"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// BenchmarkFrame renders a page of 10,000 runs, among them a tree 1,000 wide and one 50 deep.
func BenchmarkFrame(b *testing.B) {
	runs := make([]v1.AgentRun, 10_000)
	for i := range runs {
		run := newRun(fmt.Sprint("r", i), "", phases[i%len(phases)], int64(i*7919%10_000))
		run.Spec.Prompt, run.Status.Notification = strings.Repeat("Répare the tests. ", 100), &v1.Notification{Kind: v1.NotifySuccess}
		switch {
		case i > 0 && i <= 1000:
			run.Spec.Parent = "r0"
		case i > 1000 && i <= 1050:
			run.Spec.Parent = fmt.Sprint("r", i+1)
		case i > 2000:
			run.Namespace = fmt.Sprint("ns", i%200)
		}
		runs[i] = *run
	}
	cluster := fake.NewClientBuilder().WithScheme(session.Scheme()).WithInterceptorFuncs(interceptor.Funcs{
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
			if list, ok := list.(*v1.AgentRunList); ok {
				list.Items = runs
			}
			return nil
		},
	}).Build()
	all, err := board.Open(b.Context(), follow.Runs(cluster))
	if err != nil {
		b.Fatal(err)
	}
	d := &Dashboard{Board: all, Cluster: cluster}
	d.gateway.connect = func(context.Context) (*viewer.Client, error) { return nil, errors.New("no gateway here") }
	const run = "/runs/{namespace}/{name}"
	for _, c := range []struct{ title, pattern, query, run string }{
		{"list", "/{$}", "", ""}, {"search", "/{$}", "q=tests", ""}, {"inbox", "/inbox", "", ""},
		{"leaf", run, "", "r1"}, {"wide", run, "", "r0"}, {"deep", run, "", "r1001"},
		{"timeline-small", run + "/timeline", "", "r1999"}, {"timeline-wide", run + "/timeline", "", "r0"},
	} {
		b.Run(c.title, func(b *testing.B) {
			v := &visit{Dashboard: d, ctx: b.Context(), request: httptest.NewRequest(http.MethodGet, "/?"+c.query, nil)}
			v.request.SetPathValue("namespace", "ns")
			v.request.SetPathValue("name", c.run)
			page := pages[c.pattern](v)
			v.surround(page(time.Now()), nil)
			for b.Loop() {
				v.surround(page(time.Now()), nil)
			}
		})
	}
}

// BenchmarkLongTranscript folds 100,000 entries into items.
func BenchmarkLongTranscript(b *testing.B) {
	var entries []*pb.Entry
	for i := range 50_000 {
		use := &pb.ToolUse{Id: fmt.Sprint(i), Name: "shell", Arguments: `{"command":"ls"}`}
		call, result := transcript.Call(transcript.FunctionCall(use)), transcript.Output(use.GetId(), &pb.ToolOutput{Text: "a"})
		call.Time, result.Time = timestamppb.Now(), timestamppb.Now()
		entries = append(entries, call, result)
	}
	for b.Loop() {
		var folded conversation.Conversation
		for _, entry := range entries {
			folded.Add(entry)
		}
	}
}
