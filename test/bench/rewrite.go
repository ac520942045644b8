package main

import (
	"context"
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/harness"
)

// measureRewrite reads a run's size in the store and in its pod at two ages, each time once it has had a moment to shrink.
func measureRewrite(ctx context.Context, b *bench) ([]row, error) {
	const turns, settling = 60, 5 * time.Second
	store := harness.Connect(b.program).Store()
	run, err := b.startWaiting(ctx, &v1.AgentRun{ObjectMeta: b.meta("rewrite"), Spec: v1.AgentRunSpec{
		Prompt: "Begin.", Settings: harness.Script("head -c 5000000 /dev/urandom >data; agentrun wait"),
	}})
	if err != nil {
		return nil, err
	}
	var rows []row
	for turn := 2; turn <= scaled(2)*turns; turn++ {
		message := &v1.AgentMessage{ObjectMeta: b.meta(runName(turn)), Spec: v1.AgentMessageSpec{Run: run.Name, Text: "Again."}}
		if err := b.Create(ctx, message); err != nil {
			return nil, err
		}
		if _, err := b.awaitRun(ctx, run.Name, waitingAfter(turn)); err != nil {
			return nil, err
		}
		if turn%turns != 0 {
			continue
		}
		time.Sleep(settling)
		var inPod float64
		used, err := b.kubectl(ctx, "exec", "-c", "agent", run.Status.Execution.PodName, "--", "du", "-sk", workerenv.StateDir)
		if err == nil {
			_, err = fmt.Sscan(used, &inPod)
		}
		if err != nil {
			return nil, err
		}
		size := func(what string, kibibytes float64) row {
			return row{what: what, unit: "MB", measured: samples{kibibytes * 1024 / 1e6}, target: 100}
		}
		rows = append(rows,
			size(fmt.Sprintf("stored after 5 MB are rewritten in each of %d turns", turn), float64(store.KiB(run))), size("the pod's own copy", inPod))
	}
	return rows, nil
}
