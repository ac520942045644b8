package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// measureWaitingFleet takes all its measurements on one fleet, which takes minutes to start.
func measureWaitingFleet(ctx context.Context, f *fleet) ([]row, error) {
	const wakes = 300
	count := scaled(10_000)
	idle, err := f.timeIdleWakes(ctx, wakes)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.createRuns(ctx, count, orderWait, nil), f.awaitAll(ctx, count, waiting)); err != nil {
		return nil, err
	}
	var rows []row
	for _, measure := range []func() ([]row, error){
		func() ([]row, error) {
			time.Sleep(settle)
			return repeat(3, func() ([]row, error) { return f.measureRest(ctx, count) })
		},
		func() ([]row, error) {
			busy, err := f.timeWakes(ctx, wakes, func(i int) string { return runName(i * 31 % count) })
			return []row{{what: "a wake among them, p99", unit: "ms", measured: busy, baseline: "idle", floor: idle, percentile: 99, target: 2}}, err
		},
		func() ([]row, error) { return f.measureWatchdogs(ctx, min(count, 1000)) },
		func() ([]row, error) {
			return repeat(3, func() ([]row, error) { return f.measureRestart(ctx, count) })
		},
	} {
		measured, err := measure()
		if err == nil {
			err = printTable(os.Stderr, measured)
		}
		if err != nil {
			return rows, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

func (f *fleet) measureRest(ctx context.Context, count int) ([]row, error) {
	memory, err := f.memoryRow(ctx, fmt.Sprintf("the manager's private memory, %d waiting runs", count), noTarget)
	if err != nil {
		return nil, err
	}
	used, err := f.cpuOf(ctx, func() error { time.Sleep(betweenReadings); return nil })
	apiServer, apiErr := f.apiServerMetrics(ctx)
	run, runErr := f.awaitRun(ctx, runName(0), waiting)
	if err := errors.Join(err, apiErr, runErr); err != nil {
		return nil, err
	}
	var pod corev1.Pod
	err = f.Get(ctx, f.key(run.Status.Execution.PodName), &pod)
	encoded, encodeErr := json.Marshal(run)
	return []row{
		memory,
		figure("its CPU", "millicores", used.manager/betweenReadings.Seconds()),
		figure("the API server's memory", "MiB", apiServer.value("process_resident_memory_bytes")/mebibyte),
		figure("a run in etcd", "B", float64(len(encoded))),
		figure("its pod", "B", float64(pod.Size())),
	}, errors.Join(err, encodeErr)
}

// measureWatchdogs times from each deadline until the worker has the turn.
func (f *fleet) measureWatchdogs(ctx context.Context, count int) ([]row, error) {
	const perSecond = 50
	// Setting a deadline takes a turn, and all must be set before the first is due.
	first := time.Now().Add(10*time.Second + time.Duration(count)*50*time.Millisecond).Unix()
	turns := make([]int, count)
	if err := forEach(count, func(i int) error {
		_, err := f.timeWake(ctx, runName(i), fmt.Sprint(orderWaitUntil, " ", first+int64(i/perSecond)))
		began, turnsErr := f.turnsOf(ctx, runName(i), 0)
		turns[i] = len(began)
		return errors.Join(err, turnsErr)
	}); err != nil {
		return nil, err
	}
	deadlines := make([]time.Time, count)
	if err := forEach(count, func(i int) error {
		run, err := f.awaitRun(ctx, runName(i), func(s *v1.AgentRunStatus) bool { return waiting(s) && int(s.Turn.Number) >= turns[i] })
		if err == nil {
			deadlines[i] = run.Status.WatchdogDeadline.Time
		}
		return err
	}); err != nil {
		return nil, err
	}
	// Otherwise a collection might stop all the simulated workers at once.
	runtime.GC()
	if time.Now().Unix() >= first {
		return nil, errors.New("the first watchdog was due before the last was set")
	}
	late := row{what: "the latest of the watchdogs due at 50 a second", unit: "ms", percentile: 100, target: 1000}
	for i, deadline := range deadlines {
		began, err := f.turnsOf(ctx, runName(i), turns[i]+1)
		if err != nil {
			return nil, err
		}
		late.measured = append(late.measured, milliseconds(began[turns[i]].Sub(deadline)))
	}
	if slices.Min(late.measured) < 0 {
		return nil, errors.New("a watchdog fired early")
	}
	time.Sleep(5 * time.Second)
	return []row{late}, nil
}

// measureRestart replaces the manager, and from then on wakes two runs a second.
func (f *fleet) measureRestart(ctx context.Context, count int) ([]row, error) {
	const every = 500 * time.Millisecond
	stopped := time.Now()
	if err := f.removeManagers(ctx, false); err != nil {
		return nil, err
	}
	gone := time.Now()
	sent, woken := make([]time.Time, min(60, count)), make([]time.Time, min(60, count))
	var wakes errgroup.Group
	for i := range sent {
		wakes.Go(func() error {
			time.Sleep(time.Duration(i) * every)
			sent[i] = time.Now()
			took, err := f.timeWake(ctx, runName(count-1-i), orderWait)
			woken[i] = sent[i].Add(took)
			return err
		})
	}
	err := poll(ctx, func() (bool, error) {
		all, told := f.kubelet.Workers(gone)
		return told == all, nil
	})
	reconnected := time.Since(stopped)
	if err := errors.Join(err, wakes.Wait()); err != nil {
		return nil, err
	}
	first := slices.MinFunc(woken, time.Time.Compare)
	later := row{what: "wakes after that one", unit: "ms", target: noTarget}
	for i := range sent {
		later.measured = append(later.measured, milliseconds(woken[i].Sub(slices.MaxFunc([]time.Time{sent[i], first}, time.Time.Compare))))
	}
	time.Sleep(settle)
	memory, err := f.memoryRow(ctx, "the new manager's private memory", noTarget)
	return []row{
		{what: "manager stopped → first wake", unit: "s", measured: samples{first.Sub(stopped).Seconds()}, target: 10},
		later,
		figure("manager stopped → every worker is back", "s", reconnected.Seconds()),
		memory,
	}, err
}
