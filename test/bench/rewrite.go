package main

import (
	"context"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

// measureRewrite reads the store's size for a run at two ages, each time once it has had a moment to shrink.
func measureRewrite(ctx context.Context, b *bench) ([]row, error) {
	const turns, settling = 60, 5 * time.Second
	store := harness.Connect(&program{b}).Store()
	run, err := b.startWaiting(ctx, &v1.AgentRun{ObjectMeta: b.meta("rewrite"), Spec: v1.AgentRunSpec{
		Prompt: "Begin.", Settings: harness.Script("head -c 5000000 /dev/urandom >data; agentrun wait"),
	}})
	if err != nil {
		return nil, err
	}
	rows := []row{
		{what: "stored after 5 MB are rewritten in each of 60 turns", unit: "MiB", target: 95},
		{what: "the same after 120 turns", unit: "MiB", target: 95},
	}
	for turn := 2; turn <= len(rows)*turns; turn++ {
		message := &v1.AgentMessage{ObjectMeta: b.meta(runName(turn)), Spec: v1.AgentMessageSpec{Run: run.Name, Text: "Again."}}
		if err := b.Create(ctx, message); err != nil {
			return nil, err
		}
		if _, err := b.awaitRun(ctx, run.Name, waitingAfter(turn)); err != nil {
			return nil, err
		}
		if turn%turns == 0 {
			time.Sleep(settling)
			rows[turn/turns-1].measured = samples{float64(store.KiB(run)) / 1024}
		}
	}
	return rows, nil
}
