package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

// measureSoak compares the last third of a steady load with the second. In the first, caches fill.
func measureSoak(ctx context.Context, f *fleet) ([]row, error) {
	const readings = 30
	length := time.Duration(scaled(30*60)) * time.Second
	store := harness.Connect(f.program).Store()
	gauges := []struct {
		what, unit string
		read       func() (float64, error)
	}{
		{"the manager's private memory", "MiB", func() (float64, error) { return f.managerMemory(ctx) }},
		{"its goroutines", "", func() (float64, error) {
			metrics, err := f.managerMetrics(ctx)
			return metrics.value("go_goroutines"), err
		}},
		{"runs, messages and pods in etcd", "", func() (float64, error) { return f.countObjects(ctx) }},
		{"stored data", "KiB", func() (float64, error) { return float64(store.NamespaceKiB(f.namespace)), nil }},
	}
	rows := make([]row, len(gauges))
	for i, gauge := range gauges {
		rows[i] = row{what: gauge.what + ", last third", unit: gauge.unit, baseline: "second third", target: 1.2}
	}

	start := time.Now()
	load, ctx := errgroup.WithContext(ctx)
	load.Go(func() error {
		for i := 0; i < int(length/time.Second) && ctx.Err() == nil; i++ {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second)))
			load.Go(func() error { return f.comeAndGo(ctx, runName(i)) })
		}
		return ctx.Err()
	})
	load.Go(func() error {
		for reading := readings / 3; reading < readings; reading++ {
			time.Sleep(time.Until(start.Add(length * time.Duration(reading+1) / readings)))
			for i, gauge := range gauges {
				value, err := gauge.read()
				if err != nil {
					return err
				}
				if reading < 2*readings/3 {
					rows[i].floor = append(rows[i].floor, value)
				} else {
					rows[i].measured = append(rows[i].measured, value)
				}
			}
		}
		return nil
	})
	if err := load.Wait(); err != nil {
		return nil, err
	}
	return rows, nil
}

// comeAndGo is one run's life: it waits, gets a message, has a child, finishes, and is left to its TTL.
func (f *fleet) comeAndGo(ctx context.Context, name string) error {
	run := f.newRun(name, orderWait)
	run.Spec.TTLSecondsAfterDone = new(int32(30))
	if err := f.Create(ctx, run); err != nil {
		return err
	}
	time.Sleep(30 * time.Second)
	if _, err := f.timeWake(ctx, name, fmt.Sprint(orderSpawn, " 1 ", orderFinish)); err != nil {
		return err
	}
	_, err := f.turnsOf(ctx, name, 3)
	return err
}

// countObjects leaves out Events, which the API server drops after an hour.
func (b *bench) countObjects(ctx context.Context) (count float64, err error) {
	for _, kind := range []schema.GroupVersionKind{
		v1.GroupVersion.WithKind("AgentRunList"), v1.GroupVersion.WithKind("AgentMessageList"), {Version: "v1", Kind: "PodList"},
	} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		err = errors.Join(err, b.List(ctx, &list, client.InNamespace(b.namespace)))
		count += float64(len(list.Items))
	}
	return count, err
}
