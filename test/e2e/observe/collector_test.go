//go:build e2e

package observe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/tracing"
	"agentrun.dev/agentrun/test/harness"
)

// collector is the OpenTelemetry Collector's OTLP receiver.
type collector struct {
	t *testing.T
	// endpoint is for pods, and takes HTTP.
	endpoint string
	// grpcEndpoint is for this process.
	grpcEndpoint string
	output       string
}

func startCollector(t *testing.T, cluster *harness.Cluster) collector {
	t.Helper()
	address, local := freeAddress(t), fmt.Sprint("127.0.0.1:", freeAddress(t).Port)
	output := serve(t, harness.Hack(t, "tool.sh", "otlp-receiver"), local, address.String())
	return collector{t, "http://" + cluster.Address(address), "http://" + local, output}
}

func TestSpansAlsoTravelByGRPC(t *testing.T) {
	cluster := harness.Connect(t)
	collector := startCollector(t, cluster)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.grpcEndpoint)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")
	tracer := tracing.New(tracing.Options{Exporter: must(tracing.ExporterFromEnvironment(t.Context(), logr.Discard()))(t)})
	go func() { _ = tracer.Start(t.Context()) }()

	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uuid.NewUUID()}, Status: v1.AgentRunStatus{Phase: v1.PhaseInProgress}}
	tracer.Observe(&v1.AgentRun{}, run, time.Now())
	cluster.Eventually("the span has arrived", func() bool { return collector.outline(run)[" > create_agent a"] == 1 })
}

func (c collector) received() []byte { return must(os.ReadFile(c.output))(c.t) }

type span struct{ TraceID, SpanID, ParentSpanID, Name string }

// outline counts the spans in a root's trace by their parent's name and their own.
func (c collector) outline(root *v1.AgentRun) map[string]int {
	var spans []span
	for lines := json.NewDecoder(bytes.NewReader(c.received())); ; {
		var batch struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		if lines.Decode(&batch) != nil {
			break
		}
		for _, resource := range batch.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				spans = append(spans, scope.Spans...)
			}
		}
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.TraceID != strings.ReplaceAll(string(root.UID), "-", "") })
	names, outline := map[string]string{}, map[string]int{}
	for _, s := range spans {
		names[s.SpanID] = s.Name
	}
	for _, s := range spans {
		outline[fmt.Sprintf("%s > %s", names[s.ParentSpanID], s.Name)]++
	}
	return outline
}
