package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

var (
	resumes = counterBy("agentrun_resumes_total", "Turns after a run's first, by what began them.", "cause",
		v1.CauseUserInput, v1.CauseMessage, v1.CauseLifecycle, v1.CauseWatchdog)
	endings = counterBy("agentrun_endings_total", "Times that a run ended, by phase.", "phase",
		v1.PhaseSuccess, v1.PhaseError, v1.PhaseCancelled)
	tokens = counterBy("agentrun_tokens_total", "Tokens that agents have reported. Input leaves out what was read from a prompt cache.", "type",
		"input", "output", "cache_read")
	modelCalls  = counter("agentrun_model_calls_total", "Model calls that agents have reported.")
	lostWorkers = counter("agentrun_workers_lost_total", "Workers that crashed, were evicted or stopped answering.")

	waits = registered.NewHistogram(prometheus.HistogramOpts{
		Name:    "agentrun_wait_duration_seconds",
		Help:    "How long the waits lasted that have ended.",
		Buckets: []float64{1, 5, 15, 60, 300, 900, 1800, 3600, 4 * 3600, 24 * 3600},
	})
	handoffs = handoffCounters()
)

// handoffCounters starts at 0 each series that a handoff can count in.
func handoffCounters() *prometheus.CounterVec {
	counters := registered.NewCounterVec(prometheus.CounterOpts{
		Name: "agentrun_handoffs_total",
		Help: "Runs that took over a conversation.",
	}, []string{"empty_prompt", "injection_path", "workspace_changes"})
	for _, changes := range []string{"false", "true"} {
		counters.WithLabelValues("false", string(v1.InjectionNone), changes)
		counters.WithLabelValues("true", string(v1.InjectionContinue), changes)
	}
	counters.WithLabelValues("true", string(v1.InjectionSnapshotRehydration), "true")
	counters.WithLabelValues("true", string(v1.InjectionNone), "false")
	return counters
}

// CountWrite counts what a write of a run's status did. Only the replica that made
// the write calls it, so a sum over replicas counts each event once.
func CountWrite(beforeRun, afterRun *v1.AgentRun, now time.Time) {
	before, after := &beforeRun.Status, &afterRun.Status
	if handoff := agentrun.NewHandoff(before, after); handoff != nil {
		handoffs.WithLabelValues(strconv.FormatBool(handoff.EmptyPrompt), string(handoff.InjectionPath), strconv.FormatBool(handoff.WorkspaceChanges)).Inc()
	}
	if resumed(before, after) {
		resumes.WithLabelValues(string(after.LastResume.Cause)).Inc()
	}
	if before.Wait != nil && after.Wait == nil {
		waits.Observe(max(now.Sub(before.Wait.Since.Time), 0).Seconds())
	}
	if agentrun.Finished(afterRun) && after.Reason != v1.ReasonNoInitialTurn && (!agentrun.Finished(beforeRun) || before.Phase != after.Phase) {
		endings.WithLabelValues(string(after.Phase)).Inc()
	}
	for _, change := range agentrun.Changes(before, after) {
		if change.Reason == v1.ReasonWorkerLost {
			lostWorkers.Inc()
		}
	}
	addGrowth(modelCalls, &before.Usage.ModelCalls, &after.Usage.ModelCalls)
	addGrowth(tokens.WithLabelValues("input"), before.Usage.InputTokens, after.Usage.InputTokens)
	addGrowth(tokens.WithLabelValues("output"), before.Usage.OutputTokens, after.Usage.OutputTokens)
	addGrowth(tokens.WithLabelValues("cache_read"), before.Usage.CacheReadTokens, after.Usage.CacheReadTokens)
}

func resumed(before, after *v1.AgentRunStatus) bool {
	return before.Turn != nil && after.Turn != nil && after.Turn.Number > before.Turn.Number && after.LastResume != nil
}

func addGrowth(total prometheus.Counter, before, after *int64) {
	total.Add(float64(max(ptr.Deref(after, 0)-ptr.Deref(before, 0), 0)))
}
