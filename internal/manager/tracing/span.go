package tracing

import (
	"context"
	"crypto/sha256"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// span is something that has already ended.
type span struct {
	id, parent trace.SpanID
	name       string
	kind       trace.SpanKind
	start, end time.Time
	attributes []attribute.KeyValue
	// failure is one word for what went wrong, and never an agent's text.
	failure string
}

// traceID is the UID of the run's root without its hyphens, so that a person can look it up.
func traceID(run *v1.AgentRun) trace.TraceID {
	root := string(agentrun.TreeUID(run))
	if id, err := trace.TraceIDFromHex(strings.ReplaceAll(root, "-", "")); err == nil {
		return id
	}
	sum := sha256.Sum256([]byte(root))
	return trace.TraceID(sum[:16])
}

// spanID names a part of a run. The empty part is the run itself.
func spanID(run types.UID, part string) trace.SpanID {
	sum := sha256.Sum256([]byte(string(run) + "/" + part))
	return trace.SpanID(sum[:8])
}

func (s span) export(ctx context.Context, provider trace.TracerProvider, run *v1.AgentRun) {
	own := trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID(run), SpanID: s.id, TraceFlags: trace.FlagsSampled})
	ctx = context.WithValue(ctx, givenIDs{}, own)
	if s.parent.IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, own.WithSpanID(s.parent))
	}
	_, exported := provider.Tracer("agentrun.dev/agentrun", trace.WithSchemaURL(semconv.SchemaURL)).Start(ctx, s.name,
		trace.WithTimestamp(s.start), trace.WithSpanKind(s.kind), trace.WithAttributes(s.attributes...),
		trace.WithAttributes(semconv.K8SNamespaceName(run.Namespace), semconv.GenAIAgentName(run.Name), semconv.GenAIConversationID(string(run.UID))))
	if s.failure != "" {
		exported.SetAttributes(semconv.ErrorTypeKey.String(s.failure))
		exported.SetStatus(codes.Error, s.failure)
	}
	// The worker's clock and the manager's may differ.
	exported.End(trace.WithTimestamp(s.start.Add(max(s.end.Sub(s.start), 0))))
}

// givenIDs has the SDK use the ids that export has put into the context.
type givenIDs struct{}

func (g givenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	given := ctx.Value(g).(trace.SpanContext)
	return given.TraceID(), given.SpanID()
}

func (g givenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	return id
}
