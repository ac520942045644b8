package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/modelserver"
)

// newClaudeRun returns a run of Claude Code, not yet created, and its model.
func (b *bench) newClaudeRun(name string, reply modelserver.Reply, stopAfterSeconds int32) (*v1.AgentRun, *modelserver.Model) {
	run, model := b.newRun(name, agents.Steps(reply))
	run.Spec.Image = agents.Image()
	run.Spec.Agent = &v1.Agent{ACP: &v1.ACPAgent{Preset: v1.PresetClaudeCode, StopAfterSeconds: &stopAfterSeconds}}
	return run, model
}

func measureACPTurn(ctx context.Context, b *bench) ([]row, error) {
	reply := modelserver.Say("Done.")
	run, _ := b.newClaudeRun("through-worker", reply, 600)
	ended := func(turn int) error {
		_, err := b.awaitRun(ctx, run.Name, func(s *v1.AgentRunStatus) bool { return succeeded(s) && int(s.Turn.Number) == turn })
		return err
	}
	direct, err := b.startDirect(ctx, b.models.Model("direct", agents.Steps(reply)))
	if err != nil {
		return nil, err
	}
	defer direct.stop()
	if err := errors.Join(b.Create(ctx, run), direct.prompt(ctx), ended(1)); err != nil {
		return nil, err
	}
	rows, err := compare(row{what: "Claude Code: message → turn ended", baseline: "driven directly", target: noTarget}, 30, 3*afterWrite,
		func(i int) (time.Duration, error) {
			message := &v1.AgentMessage{
				ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, GenerateName: "turn-"}, Spec: v1.AgentMessageSpec{Run: run.Name, Text: directPrompt},
			}
			return timeUntil(func() error { return b.Create(ctx, message) }, func() error { return ended(i + 2) })
		},
		func(int) (time.Duration, error) {
			start := time.Now()
			err := direct.prompt(ctx)
			return time.Since(start), err
		})
	if err != nil {
		return nil, err
	}
	added := row{what: "what the operator and the worker add", unit: "ms", target: noTarget}
	for i, took := range rows[0].measured {
		added.measured = append(added.measured, took-rows[0].floor[i])
	}
	return append(rows, added), nil
}

func measureACPWait(ctx context.Context, b *bench) ([]row, error) {
	const stopAfterSeconds = 4
	run, model := b.newClaudeRun("waiter", waitForEvents, stopAfterSeconds)
	run, err := b.startWaiting(ctx, run)
	if err != nil {
		return nil, err
	}
	memory := row{what: "Claude Code's pod in a long wait", unit: "MiB", baseline: "before the stop", target: noTarget}
	sample := func(into *samples) error {
		mebibytes, err := b.podMemory(ctx, run)
		*into = append(*into, mebibytes)
		return err
	}
	directModel := b.models.Model("direct", agents.Steps(modelserver.Say("Done.")))
	if err := sample(&memory.floor); err != nil {
		return nil, err
	}
	rows, err := compare(row{what: "message → model request, from that wait", baseline: "its own start", target: noTarget}, 5, 0,
		func(i int) (time.Duration, error) {
			time.Sleep((stopAfterSeconds + 3) * time.Second)
			if err := sample(&memory.measured); err != nil {
				return 0, err
			}
			start, before := time.Now(), len(model.Requests())
			if _, err := b.timeWake(ctx, model); err != nil {
				return 0, err
			}
			if _, err := b.awaitRun(ctx, run.Name, waitingAfter(i+2)); err != nil {
				return 0, err
			}
			return sinceToTurnRequest(start, model, before)
		},
		func(int) (time.Duration, error) {
			start, before := time.Now(), len(directModel.Requests())
			direct, err := b.startDirect(ctx, directModel)
			if err != nil {
				return 0, err
			}
			defer direct.stop()
			if err := direct.prompt(ctx); err != nil {
				return 0, err
			}
			return sinceToTurnRequest(start, directModel, before)
		})
	return append([]row{memory}, rows...), err
}

// sinceToTurnRequest passes over the requests that an agent makes for itself.
func sinceToTurnRequest(start time.Time, model *modelserver.Model, skip int) (time.Duration, error) {
	for _, request := range model.Requests()[skip:] {
		if len(request.Tools) > 0 {
			return request.Time.Sub(start), nil
		}
	}
	return 0, fmt.Errorf("the model %s was not asked", model.Name)
}

// podMemory sums the anonymous memory of a pod's processes, without those that read it.
func (b *bench) podMemory(ctx context.Context, run *v1.AgentRun) (float64, error) {
	const program = `/^Name/ { name = $2 } /^RssAnon/ && name != "awk" { sum += $2 } END { print sum / 1024 }`
	var sum float64
	for _, container := range []string{workerpod.WorkerContainer, workerpod.AgentContainer} {
		text, err := b.kubectl(ctx, "exec", run.Status.Execution.PodName, "--container", container, "--", "sh", "-c", `exec awk "$0" /proc/[0-9]*/status`, program)
		if err != nil {
			return 0, err
		}
		mebibytes, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return 0, err
		}
		sum += mebibytes
	}
	return sum, nil
}
