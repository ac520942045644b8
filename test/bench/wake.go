package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/modelserver"
)

const (
	// afterWrite and afterPod are how long the cluster takes to fall quiet after each.
	afterWrite = 100 * time.Millisecond
	afterPod   = 1500 * time.Millisecond
)

func measureWake(ctx context.Context, b *bench) ([]row, error) {
	return compareWake(ctx, b, "message → model request")
}

func compareWake(ctx context.Context, b *bench, what string) ([]row, error) {
	write, err := b.writeBaseline(ctx)
	if err != nil {
		return nil, err
	}
	run, model := b.newRun("waiter", always(waitForEvents))
	if _, err := b.startWaiting(ctx, run); err != nil {
		return nil, err
	}
	return compare(row{what: what, baseline: "write", target: 2.4}, 100, afterWrite, func(i int) (time.Duration, error) {
		took, err := b.timeWake(ctx, model)
		if err == nil {
			_, err = b.awaitRun(ctx, run.Name, waitingAfter(i+2))
		}
		return took, err
	}, write)
}

func measureFinish(ctx context.Context, b *bench) ([]row, error) {
	const (
		children    = 20
		childPrompt = "Finish."
	)
	write, err := b.writeBaseline(ctx)
	if err != nil {
		return nil, err
	}
	// A child's model holds its answer back, and the parent's spawns the next child only when told.
	childAsks, childAnswers, parentAsks := make(chan struct{}), make(chan struct{}), make(chan time.Time)
	run, _ := b.newRun("parent", func(request *modelserver.Request) modelserver.Reply {
		if request.Prompt() == childPrompt {
			send(ctx, childAsks, struct{}{})
			_, _ = receive(ctx, childAnswers)
			return finishTask
		}
		step := request.Step()
		if step > 0 {
			send(ctx, parentAsks, request.Time)
		}
		if step == children {
			return finishTask
		}
		return modelserver.Call("run_agents", spawnArguments(childPrompt, step, step+1)).Call("wait_for_events", "{}")
	})
	if err := b.Create(ctx, run); err != nil {
		return nil, err
	}
	return compare(row{what: "child's finish_task → parent's model request", baseline: "write", target: 4}, children, afterWrite,
		func(int) (time.Duration, error) {
			start := time.Now()
			send(ctx, childAnswers, struct{}{})
			asked, err := receive(ctx, parentAsks)
			return asked.Sub(start), err
		},
		func(i int) (time.Duration, error) {
			_, asked := receive(ctx, childAsks)
			_, waiting := b.awaitRun(ctx, run.Name, waitingAfter(i+1))
			if err := errors.Join(asked, waiting); err != nil {
				return 0, err
			}
			time.Sleep(afterPod)
			return write(i)
		})
}

func measureHibernatedWake(ctx context.Context, b *bench) ([]row, error) {
	pod, err := b.podBaseline(ctx)
	if err != nil {
		return nil, err
	}
	run, model := b.newRun("sleeper", always(waitForEvents))
	run.Spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
	hibernated := func(turn int) error {
		_, err := b.awaitRun(ctx, run.Name, func(s *v1.AgentRunStatus) bool { return waitingAfter(turn)(s) && s.Reason == v1.ReasonHibernated })
		return err
	}
	if err := errors.Join(b.Create(ctx, run), hibernated(1)); err != nil {
		return nil, err
	}
	return compare(row{what: "message → model request, hibernated", baseline: "pod", target: 1.4}, 10, afterPod, func(i int) (time.Duration, error) {
		took, err := b.timeWake(ctx, model)
		return took, errors.Join(err, hibernated(i+2))
	}, pod)
}

// spawnArguments are those of run_agents for the children numbered from first up to end.
func spawnArguments(prompt string, first, end int) string {
	var agents []map[string]string
	for i := first; i < end; i++ {
		agents = append(agents, map[string]string{"name": fmt.Sprint("c", i), "prompt": prompt})
	}
	return modelserver.JSON(map[string][]map[string]string{"agents": agents})
}

func send[T any](ctx context.Context, channel chan<- T, value T) {
	select {
	case channel <- value:
	case <-ctx.Done():
	}
}

func receive[T any](ctx context.Context, channel <-chan T) (value T, err error) {
	select {
	case value = <-channel:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
