package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// settle is long enough for the manager to fall quiet, and for the kubelet to measure it after that.
	settle = 25 * time.Second
	// betweenReadings is long enough for the kubelet to measure again.
	betweenReadings = 15 * time.Second
)

func waiting(s *v1.AgentRunStatus) bool { return s.Phase == v1.PhaseWaitingForEvents }

func (f *fleet) memoryRow(ctx context.Context, what string, target float64) (row, error) {
	memory, err := f.managerMemory(ctx)
	return row{what: what, unit: "MiB", measured: samples{memory}, target: target}, err
}

func measureHibernatedFleet(ctx context.Context, f *fleet) ([]row, error) {
	count := scaled(2000)
	if err := f.createRuns(ctx, count, orderWait, func(run *v1.AgentRun) { run.Spec.Wait.HibernateAfterSeconds = new(int32(0)) }); err != nil {
		return nil, err
	}
	if err := f.awaitAll(ctx, count, func(s *v1.AgentRunStatus) bool { return s.Reason == v1.ReasonHibernated }); err != nil {
		return nil, err
	}
	time.Sleep(settle - betweenReadings)
	return repeat(3, func() ([]row, error) {
		time.Sleep(betweenReadings)
		memory, err := f.memoryRow(ctx, fmt.Sprintf("the manager's private memory, %d hibernated runs", count), 28)
		return []row{memory}, err
	})
}

func measureBurst(ctx context.Context, f *fleet) ([]row, error) {
	count := scaled(5000)
	wakes := row{what: fmt.Sprintf("a wake while %d runs start", count), unit: "ms", baseline: "idle", target: 10}
	var err error
	if wakes.floor, err = f.timeIdleWakes(ctx, 50); err != nil {
		return nil, err
	}
	var took time.Duration
	used, err := f.cpuOf(ctx, func() error {
		start, done := time.Now(), make(chan error, 1)
		go func() {
			done <- errors.Join(f.createRuns(ctx, count, orderFinish, nil), f.awaitAll(ctx, count, succeeded))
		}()
		for {
			select {
			case err := <-done:
				took = time.Since(start)
				return err
			case <-time.After(500 * time.Millisecond):
			}
			wake, err := f.timeWake(ctx, waiter, orderWait)
			if err != nil {
				return errors.Join(err, <-done)
			}
			wakes.measured = append(wakes.measured, milliseconds(wake))
		}
	})
	if err != nil {
		return nil, err
	}
	return []row{
		wakes,
		figure("time per run, until all have succeeded", "ms", milliseconds(took)/float64(count)),
		figure("the manager's CPU per run", "ms", used.manager/float64(count)),
		figure("the API server's", "ms", used.apiServer/float64(count)),
	}, nil
}

func measureManyMessages(ctx context.Context, f *fleet) ([]row, error) {
	count := scaled(5000)
	const fresh = "fresh"
	for _, name := range []string{waiter, fresh} {
		if _, err := f.startWaiting(ctx, f.newRun(name, orderWait)); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	if err := forEach(count, func(int) error { return f.tell(ctx, waiter, orderWait) }); err != nil {
		return nil, err
	}
	if err := f.awaitDelivery(ctx); err != nil {
		return nil, err
	}
	flood := figure(fmt.Sprintf("time per message, until %d to one run are Delivered", count), "ms", milliseconds(time.Since(start))/float64(count))
	wake := func(run string) timer {
		return func(int) (time.Duration, error) { return f.timeWake(ctx, run, orderWait) }
	}
	rows, err := compare(row{what: "a wake of that run", baseline: "a new run's", target: noTarget}, 50, afterWrite, wake(waiter), wake(fresh))
	return append([]row{flood}, rows...), err
}

func (b *bench) awaitDelivery(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		time.Sleep(time.Second)
		var messages v1.AgentMessageList
		undelivered := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("status.phase", string(v1.MessageDelivered))}
		err := b.List(ctx, &messages, client.InNamespace(b.namespace), undelivered)
		return len(messages.Items) == 0, err
	})
}
