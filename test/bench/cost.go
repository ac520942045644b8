package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

func measureWrites(ctx context.Context, b *bench) ([]row, error) {
	writes := row{what: "API writes for a one-turn run, to its worker's exit", unit: "writes", target: 6}
	for i := range 5 {
		before, err := b.countWrites(ctx)
		if err != nil {
			return nil, err
		}
		run, _ := b.newRun(fmt.Sprint("run-", i), always(finishTask))
		run.Spec.IdleOnCompleteSeconds = new(int32(1))
		if err := b.Create(ctx, run); err != nil {
			return nil, err
		}
		if _, err := b.awaitRun(ctx, run.Name, func(s *v1.AgentRunStatus) bool { return succeeded(s) && s.Execution.State == v1.ExecutionEnded }); err != nil {
			return nil, err
		}
		time.Sleep(2 * afterPod)
		after, err := b.countWrites(ctx)
		if err != nil {
			return nil, err
		}
		// One of them is the creation above.
		writes.measured = append(writes.measured, after-before-1)
	}
	return []row{writes}, nil
}

// countWrites asks the API server how many writes, failed ones too, it has had to
// this API and to pods. The kubelet and the scheduler write only pods' subresources.
func (b *bench) countWrites(ctx context.Context) (float64, error) {
	families, err := b.apiServerMetrics(ctx)
	var writes float64
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		ours := labels["group"] == v1.GroupVersion.Group || labels["resource"] == "pods" && labels["subresource"] == ""
		if ours && !slices.Contains([]string{"GET", "LIST", "WATCH"}, labels["verb"]) {
			writes += metric.GetCounter().GetValue()
		}
	}
	return writes, err
}

func measureWaitingWorker(ctx context.Context, b *bench) ([]row, error) {
	const window = 10 * time.Second
	run, _ := b.newRun("waiter", always(waitForEvents))
	run, err := b.startWaiting(ctx, run)
	if err != nil {
		return nil, err
	}
	time.Sleep(5 * time.Second)
	before, err := b.sampleWorker(ctx, run)
	if err != nil {
		return nil, err
	}
	return repeat(4, func() ([]row, error) {
		time.Sleep(window)
		after, err := b.sampleWorker(ctx, run)
		defer func() { before = after }()
		return []row{
			{what: "a waiting pod's private memory, in both containers", unit: "MiB", measured: samples{after.kibibytes / 1024}, target: 10},
			{what: "its CPU", unit: "millicores", measured: samples{1000 * (after.nanoseconds - before.nanoseconds) / float64(window)}, target: 1},
			{what: "the most API writes in 10 s of waiting", unit: "writes", measured: samples{after.writes - before.writes}, percentile: 100, target: 0},
		}, err
	})
}

type workerSample struct{ kibibytes, nanoseconds, writes float64 }

// sampleWorker counts anonymous memory: the binary's pages are shared by all workers of a node.
func (b *bench) sampleWorker(ctx context.Context, run *v1.AgentRun) (sample workerSample, err error) {
	const script = `awk '/RssAnon/ { print $2 }' /proc/1/status; cat /proc/1/task/*/schedstat | awk '{ n += $1 } END { printf "%.0f", n }'`
	for _, container := range []string{workerpod.WorkerContainer, workerpod.AgentContainer} {
		text, err := b.kubectl(ctx, "exec", run.Status.Execution.PodName, "--container", container, "--", "sh", "-c", script)
		if err != nil {
			return sample, err
		}
		var kibibytes, nanoseconds float64
		if _, err := fmt.Sscan(text, &kibibytes, &nanoseconds); err != nil {
			return sample, fmt.Errorf("reading %q: %w", text, err)
		}
		sample.kibibytes, sample.nanoseconds = sample.kibibytes+kibibytes, sample.nanoseconds+nanoseconds
	}
	sample.writes, err = b.countWrites(ctx)
	return sample, err
}
