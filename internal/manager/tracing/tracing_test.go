package tracing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const rootUID = "0b9c6d1e-2f3a-4b5c-8d7e-9f0a1b2c3d4e"

// twoTurns has its nth entry at second n.
var twoTurns = []string{
	`turn_started {number: 1}`,
	`input {text: "PRIVATE prompt"}`,
	`model_response {api: "a" blocks {text: "PRIVATE answer"} blocks {tool_use {}} usage {input_tokens: 10 cache_read_tokens: 90 output_tokens: 5}}`,
	`tool_call {use {id: "c1" name: "shell" arguments: "PRIVATE arguments"}}`,
	`tool_result {call_id: "c1" output {text: "PRIVATE result" is_error: true}}`,
	`tool_call {use {id: "c2" name: "wait_for_events"} wait_for_events {}}`,
	`turn_ended {number: 1 yielded {}}`,
	`turn_started {number: 2}`,
	`tool_result {call_id: "c2" cancel {}}`,
	`model_response {blocks {text: "an ACP agent's words"}}`,
	`tool_call {use {id: "c3" name: "shell"}}`,
}

func inTurn(number int32, phase v1.Phase) *v1.AgentRun {
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: "a", UID: rootUID, CreationTimestamp: metav1.Unix(0, 0)}}
	run.Status = v1.AgentRunStatus{
		Phase: phase, Turn: &v1.Turn{Number: number, State: v1.TurnEnded, Since: metav1.Unix(50, 0)},
		LastResume: &v1.Resume{Cause: v1.CauseLifecycle, From: "a-b"},
		Settings:   &v1.Settings{Model: &v1.Model{Provider: v1.ProviderAnthropic, Name: "m"}},
	}
	if phase == v1.PhaseInProgress || phase == v1.PhasePending {
		run.Status.Turn.State = v1.TurnTaken
	}
	if phase == v1.PhaseWaitingForEvents {
		run.Status.Wait = &v1.Wait{Since: metav1.Unix(50, 0)}
	}
	return run
}

// kept is an exporter that a shutdown does not empty.
type kept struct{ *tracetest.InMemoryExporter }

func (kept) Shutdown(context.Context) error { return nil }

// export has a new Tracer, which is told to stop at once, take one write at second 100.
func export(t *testing.T, entries []string, before, after *v1.AgentRun, content bool) tracetest.SpanStubs {
	t.Helper()
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stored := store.New(bucket, "cluster", store.Limits{Transcript: 1 << 20})
	for i, text := range entries {
		entry := &pb.Entry{}
		if err := prototext.Unmarshal([]byte(text), entry); err != nil {
			t.Fatal(err)
		}
		entry.Time = timestamppb.New(time.Unix(int64(i+1), 0))
		segment, _ := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{entry}})
		if err := stored.AppendSegment(t.Context(), store.OwnerOf(before), int64(i+1), segment); err != nil {
			t.Fatal(err)
		}
	}
	exporter := kept{tracetest.NewInMemoryExporter()}
	tracer := New(Options{Exporter: exporter, Store: stored, Content: content, Log: logr.Discard()})
	tracer.Observe(before, after, time.Unix(100, 0))
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if err := tracer.Start(stopped); err != nil {
		t.Fatal(err)
	}
	return exporter.GetSpans()
}

func TestAWriteExportsTheSpansThatItEnds(t *testing.T) {
	working, waiting := inTurn(1, v1.PhaseInProgress), inTurn(1, v1.PhaseWaitingForEvents)
	firstTurn := []string{"chat m 2-3", "execute_tool shell 4-5 tool_error", "invoke_agent a 1-7"}
	failed, torn := inTurn(3, v1.PhaseError), inTurn(1, v1.PhaseInProgress)
	failed.Status.Reason, torn.Status.Ledger.Segments = v1.ReasonWorkerLost, 99
	for name, write := range map[string]struct {
		entries       []string
		before, after *v1.AgentRun
		want          []string
	}{
		"a start":                          {nil, inTurn(1, v1.PhasePending), working, []string{"create_agent a 0-100"}},
		"nothing in mid-turn":              {twoTurns[:4], working, working, nil},
		"nothing in mid-wait":              {twoTurns[:7], waiting, waiting, nil},
		"a turn, with its steps":           {twoTurns[:7], working, waiting, firstTurn},
		"the same if the run has gone on":  {twoTurns, working, inTurn(2, v1.PhaseInProgress), firstTurn},
		"a wait, from the turn's end":      {twoTurns, waiting, inTurn(2, v1.PhaseInProgress), []string{"wait_for_events 7-100"}},
		"a wait that is cancelled":         {twoTurns[:7], waiting, inTurn(1, v1.PhaseCancelled), []string{"wait_for_events 7-100"}},
		"a turn that is cut off":           {twoTurns, inTurn(2, v1.PhaseInProgress), inTurn(2, v1.PhaseCancelled), []string{"execute_tool shell 11-100 interrupted", "invoke_agent a 8-100"}},
		"a turn that no worker began":      {twoTurns, inTurn(3, v1.PhaseInProgress), failed, []string{"invoke_agent a 50-100 WorkerLost"}},
		"a turn whose transcript is lost":  {nil, torn, waiting, []string{"invoke_agent a 50-100"}},
		"nothing of a copied conversation": {append(twoTurns[:7:7], "handoff {}"), working, inTurn(1, v1.PhaseCancelled), []string{"invoke_agent a 50-100"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			for _, span := range export(t, write.entries, write.before, write.after, false) {
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s %d-%d %s", span.Name, span.StartTime.Unix(), span.EndTime.Unix(), span.Status.Description)))
			}
			if !slices.Equal(got, write.want) {
				t.Errorf("got %q, want %q", got, write.want)
			}
		})
	}
}

func TestManagersThatShareNothingMakeOneTraceOfATree(t *testing.T) {
	root := export(t, nil, inTurn(1, v1.PhasePending), inTurn(1, v1.PhaseInProgress), false)[0]
	steps := export(t, twoTurns, inTurn(1, v1.PhaseInProgress), inTurn(1, v1.PhaseWaitingForEvents), false)
	started := inTurn(1, v1.PhaseInProgress)
	started.UID, started.Status.Ledger = "child", v1.Ledger{ParentUID: rootUID, RootUID: rootUID}
	child := export(t, nil, inTurn(1, v1.PhasePending), started, false)[0]

	if got := root.SpanContext.TraceID().String(); got != strings.ReplaceAll(rootUID, "-", "") || root.Parent.IsValid() {
		t.Errorf("the root is in the trace %s, under %v", got, root.Parent)
	}
	for _, pair := range [][2]tracetest.SpanStub{{root, child}, {root, steps[2]}, {steps[2], steps[0]}, {steps[2], steps[1]}} {
		if !pair[1].Parent.Equal(pair[0].SpanContext) || pair[1].SpanContext.Equal(pair[0].SpanContext) {
			t.Errorf("%s is not under %s", pair[1].Name, pair[0].Name)
		}
	}
}

func TestSpansFollowTheConventionsAndHoldTextOnlyIfAsked(t *testing.T) {
	always := []string{
		"gen_ai.operation.name=chat", "gen_ai.provider.name=anthropic", "gen_ai.request.model=m", "gen_ai.usage.input_tokens=100",
		"gen_ai.usage.cache_read.input_tokens=90", "gen_ai.usage.output_tokens=5", "gen_ai.tool.name=shell", "gen_ai.tool.call.id=c1",
		"gen_ai.conversation.id=" + rootUID, "error.type=tool_error", "agentrun.turn.outcome=yielded", "agentrun.resume.from=a-b",
	}
	for content, texts := range map[bool][]string{false: nil, true: {
		`gen_ai.output.messages=[{"role":"assistant","parts":[{"type":"text","content":"PRIVATE answer"}],"finish_reason":"tool_call"}]`,
		"gen_ai.tool.call.arguments=PRIVATE arguments", "gen_ai.tool.call.result=PRIVATE result",
		`gen_ai.input.messages=[{"role":"user","parts":[{"type":"text","content":"PRIVATE prompt"}]}]`,
	}} {
		var got []string
		for _, span := range export(t, twoTurns, inTurn(1, v1.PhaseInProgress), inTurn(1, v1.PhaseWaitingForEvents), content) {
			for _, attribute := range span.Attributes {
				got = append(got, fmt.Sprint(attribute.Key, "=", attribute.Value.AsInterface()))
			}
		}
		for _, want := range always {
			if !slices.Contains(got, want) {
				t.Errorf("%s is not in %q", want, got)
			}
		}
		if got = slices.DeleteFunc(got, func(text string) bool { return !strings.Contains(text, "PRIVATE") }); !slices.Equal(got, texts) {
			t.Errorf("with content %v: got %q, want %q", content, got, texts)
		}
	}
}

func TestTracesAreOffUntilAValidEndpointIsSet(t *testing.T) {
	for _, setting := range []struct{ endpoint, protocol, disabled, want string }{
		{"", "grpc", "", "off"},
		{"http://collector.test:4318", "", "true", "off"},
		{"http://collector.test:4318", "", "", "on"},
		{"collector.test:4317", "grpc", "", "must be an http:// or https:// URL"},
		{"http://collector.test:4318", "http/json", "", "must be http/protobuf or grpc"},
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", setting.endpoint)
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", setting.protocol)
		t.Setenv("OTEL_SDK_DISABLED", setting.disabled)
		got := "off"
		if exporter, err := ExporterFromEnvironment(t.Context(), logr.Discard()); err != nil {
			got = err.Error()
		} else if exporter != nil {
			got = "on"
		}
		if !strings.Contains(got, setting.want) {
			t.Errorf("%+v: got %s", setting, got)
		}
	}
}
