package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/dashboard"
)

const (
	paintSamples = 15
	paintPause   = 100 * time.Millisecond
	paintTarget  = 3
)

// measureDashboardList loads the list and a parent's page, each beside its like in a small namespace.
func measureDashboardList(ctx context.Context, b *bench) (rows []row, err error) {
	small, err := newBench(ctx)
	if err != nil {
		return nil, err
	}
	b.cleanUps = append(b.cleanUps, small.close)
	defer func() { err = errors.Join(err, b.deleteRuns(context.WithoutCancel(ctx))) }()
	if err := errors.Join(small.fillList(ctx, 10, 0), b.fillList(ctx, 5000, 1000)); err != nil {
		return nil, err
	}
	few, err := small.openDashboard(ctx)
	if err != nil {
		return nil, err
	}
	many, err := b.openDashboard(ctx)
	if err != nil {
		return nil, err
	}
	list, err := compare(row{what: "dashboard, first paint of 5,000 runs", baseline: "of 10", target: paintTarget}, paintSamples, paintPause,
		many.timePaint("/", "#runs [data-run]"), few.timePaint("/", "#runs [data-run]"))
	if err := errors.Join(err, small.deleteRuns(ctx), small.fillList(ctx, 11, 10)); err != nil {
		return nil, err
	}
	parent, err := compare(row{what: "dashboard, first paint of 1,000 children", baseline: "of 10", target: paintTarget}, paintSamples, paintPause,
		many.timePaint(b.runPath("run-0"), ".pill"), few.timePaint(small.runPath("run-0"), ".pill"))
	return append(list, parent...), err
}

// measureDashboardTranscript loads transcripts of one entry per segment, which is their slowest shape.
func measureDashboardTranscript(ctx context.Context, b *bench) ([]row, error) {
	if err := b.fillTranscripts(ctx); err != nil {
		return nil, err
	}
	tab, err := b.openDashboard(ctx)
	if err != nil {
		return nil, err
	}
	return compare(row{what: "dashboard, first paint of 10,000 entries", baseline: "of 10", target: paintTarget}, paintSamples, paintPause,
		tab.timePaint(b.runPath("long"), ".items > *"), tab.timePaint(b.runPath("short"), ".items > *"))
}

func (b *bench) runPath(name string) string { return dashboard.RunPath(b.namespace, name) }

// podless returns a run that names a missing template, so that it starts no pod.
func (b *bench) podless(name string) *v1.AgentRun {
	return &v1.AgentRun{ObjectMeta: b.meta(name), Spec: v1.AgentRunSpec{Prompt: "Begin.", TemplateName: "missing"}}
}

// fillList creates so many runs, some of them children of the first. They are cancelled, so they come to rest at once.
func (b *bench) fillList(ctx context.Context, runs, children int) error {
	var creations errgroup.Group
	creations.SetLimit(8)
	for i := range runs {
		run := b.podless(fmt.Sprint("run-", i))
		if run.Spec.Cancel = v1.CancelSelf; 0 < i && i <= children {
			run.Spec.Parent = "run-0"
		}
		creations.Go(func() error { return b.Create(ctx, run) })
	}
	if err := creations.Wait(); err != nil {
		return err
	}
	return b.awaitSeen(ctx)
}

// deleteRuns goes on where the API server has cut a long deletion short.
func (b *bench) deleteRuns(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		err := b.DeleteAllOf(ctx, &v1.AgentRun{}, client.InNamespace(b.namespace))
		if apierrors.IsTimeout(err) {
			return false, nil
		}
		return true, err
	})
}
