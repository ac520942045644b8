package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/modelserver"
)

func measureStart(ctx context.Context, b *bench) ([]row, error) {
	return compareStart(ctx, b, row{what: "run created → model request", baseline: "pod", target: 1.25}, "")
}

func measureStartWithImage(ctx context.Context, b *bench) ([]row, error) {
	return compareStart(ctx, b, row{what: "the same, user's image", baseline: "pod", target: 1.6}, userImage)
}

func compareStart(ctx context.Context, b *bench, r row, image string) ([]row, error) {
	pod, err := b.podBaseline(ctx)
	if err != nil {
		return nil, err
	}
	return compare(r, 15, afterPod/2, func(i int) (time.Duration, error) {
		run, model := b.newRun(fmt.Sprint("run-", i), always(waitForEvents))
		run.Spec.Image = image
		return b.timeToRequest(ctx, run, model)
	}, pod)
}

func measureFanOut(ctx context.Context, b *bench) ([]row, error) {
	const (
		children    = 50
		childPrompt = "Finish."
	)
	parentScript := modelserver.Steps(
		modelserver.Call("run_agents", spawnArguments(childPrompt, 0, children)),
		modelserver.Call("wait_for_events", `{"until":"all_children"}`),
		finishTask,
	)
	calls := row{what: "the parent's model calls", unit: "calls", target: 3}
	rows, err := compare(row{what: "50 children spawned, awaited, finished", baseline: "50 pods", target: 1.4}, 3, afterPod, func(i int) (time.Duration, error) {
		run, _ := b.newRun(fmt.Sprint("parent-", i), func(request *modelserver.Request) modelserver.Reply {
			if request.Prompt() == childPrompt {
				return finishTask
			}
			return parentScript(request)
		})
		took, err := timeUntil(func() error { return b.Create(ctx, run.DeepCopy()) }, func() error {
			done, err := b.awaitRun(ctx, run.Name, succeeded)
			if err != nil {
				return err
			}
			if done.Status.TreePhase != v1.PhaseSuccess || len(done.Status.Children) != children {
				return fmt.Errorf("the parent finished with %s children done", done.Status.ChildrenDone)
			}
			calls.measured = append(calls.measured, float64(done.Status.Usage.ModelCalls))
			return nil
		})
		return took, errors.Join(err, b.clear(ctx))
	}, b.podsBaseline(ctx, children))
	if err != nil {
		return nil, err
	}
	return append(rows, calls), nil
}
