// Package metrics holds the operator's Prometheus metrics, on controller-runtime's
// registry. No label takes a value that a run can choose, so the number of series is bounded.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var registered = promauto.With(metrics.Registry)

// counterBy starts every series at 0, or increase() would miss its first event.
func counterBy[V ~string](name, help, label string, values ...V) *prometheus.CounterVec {
	counters := registered.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		counters.WithLabelValues(string(value))
	}
	return counters
}

func counter(name, help string) prometheus.Counter {
	return registered.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

// TraceErrors counts the times that spans were lost.
var TraceErrors = counter("agentrun_trace_errors_total", "Times that spans could not be made or exported.")
