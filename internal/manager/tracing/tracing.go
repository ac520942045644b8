// Package tracing exports one OpenTelemetry trace for each tree of runs. It makes the
// spans in the manager, from writes of status and from transcripts, so workers carry
// no exporter. Ids follow from UIDs, so replicas and restarts share no state.
package tracing

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/metrics"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/system/grace"
)

const (
	queueLength = 4096
	readers     = 4
	// flushTime is how long a manager that stops goes on exporting.
	flushTime = 5 * time.Second
)

// Options configure a Tracer.
type Options struct {
	Exporter sdktrace.SpanExporter
	Store    *store.Store
	// Content adds what was said, and tools' arguments and results, to the spans.
	Content bool
	Log     logr.Logger
}

// Tracer turns writes of status into spans, in the background.
type Tracer struct {
	Options
	writes chan write
}

// write is a change of a run's status that this manager has stored.
type write struct {
	before, after *v1.AgentRun
	at            time.Time
}

// New returns a Tracer, which exports once it is started.
func New(options Options) *Tracer {
	return &Tracer{Options: options, writes: make(chan write, queueLength)}
}

// Observe takes a write of a run's status. It never waits: a Tracer that is behind drops it.
func (t *Tracer) Observe(before, after *v1.AgentRun, now time.Time) {
	w := write{before, after, now}
	if !w.endsCreation() && !w.endsTurn() && !w.endsRest() {
		return
	}
	select {
	case t.writes <- w:
	default:
		metrics.TraceErrors.Inc()
	}
}

// NeedLeaderElection tells the manager to start this on every replica.
func (*Tracer) NeedLeaderElection() bool { return false }

// Start exports until ctx ends, and then for as long as it takes to empty the queue, within limits.
func (t *Tracer) Start(ctx context.Context) error {
	provider := newProvider(t.Exporter)
	flushing, giveUp := grace.Outlive(ctx, flushTime, context.Canceled)
	defer giveUp()
	var reading sync.WaitGroup
	for range readers {
		reading.Go(func() {
			for w, ok := t.next(ctx); ok && flushing.Err() == nil; w, ok = t.next(ctx) {
				spans, err := t.spansOf(flushing, w)
				t.report(err)
				for _, span := range spans {
					span.export(flushing, provider, w.after)
				}
			}
		})
	}
	reading.Wait()
	t.report(provider.Shutdown(flushing))
	return nil
}

// next waits for a write. Once ctx has ended, it returns only those that are queued.
func (t *Tracer) next(ctx context.Context) (write, bool) {
	select {
	case w := <-t.writes:
		return w, true
	case <-ctx.Done():
	}
	select {
	case w := <-t.writes:
		return w, true
	default:
		return write{}, false
	}
}

// spansOf returns the spans that a write has ended. If the transcript cannot be
// read, they are those that status alone tells of.
func (t *Tracer) spansOf(ctx context.Context, w write) (spans []span, err error) {
	if w.endsCreation() {
		spans = append(spans, creationSpan(w))
	}
	if w.endsRest() {
		entries, readErr := readBack(ctx, t.Store, w.before, endOf)
		spans, err = append(spans, restSpan(w, entries)), readErr
	}
	if w.endsTurn() {
		entries, readErr := readBack(ctx, t.Store, w.before, startOf)
		spans, err = append(spans, turnSpans(w, entries, t.Content)...), errors.Join(err, readErr)
	}
	return spans, err
}

func (t *Tracer) report(err error) { reportTo(t.Log, err) }

func reportTo(log logr.Logger, err error) {
	if err != nil {
		metrics.TraceErrors.Inc()
		log.Error(err, "Some spans are lost")
	}
}
