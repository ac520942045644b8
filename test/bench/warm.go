package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

func measureWarmStart(ctx context.Context, b *bench) ([]row, error) {
	write, err := b.writeBaseline(ctx)
	if err != nil {
		return nil, err
	}
	return compareWarmStart(ctx, b, row{what: "run created → model request, from a warm pool", baseline: "write", target: 5}, nil, write)
}

func measureWarmStartWithRepository(ctx context.Context, b *bench) ([]row, error) {
	write, err := b.writeBaseline(ctx)
	if err != nil {
		return nil, err
	}
	scratch, workspace, err := b.serveRepository(ctx, "seq 500000 | split -l 100")
	if err != nil {
		return nil, err
	}
	git := func(args ...string) error {
		_, err := output(exec.CommandContext(ctx, "git", append([]string{"-C", scratch}, args...)...))
		return err
	}
	if err := git("clone", "-q", workspace.Repositories[0].URL, "clone"); err != nil {
		return nil, err
	}
	r := row{what: "the same, with a repository of 5,000 files", baseline: "5 × write + git fetch", target: 1}
	return compareWarmStart(ctx, b, r, workspace, func(i int) (time.Duration, error) {
		written, err := write(i)
		start := time.Now()
		fetchErr := git("-C", "clone", "fetch", "-q")
		return 5*written + time.Since(start), errors.Join(err, fetchErr)
	})
}

func compareWarmStart(ctx context.Context, b *bench, r row, workspace *v1.Workspace, baseline timer) ([]row, error) {
	sample, _ := b.newRun("sample", nil)
	sample.Spec.Workspace = workspace
	template := &v1.AgentTemplate{ObjectMeta: b.meta(v1.DefaultTemplateName), Spec: v1.AgentTemplateSpec{Settings: sample.Spec.Settings, Warm: &v1.WarmPool{Replicas: 1}}}
	if err := b.Create(ctx, template); err != nil {
		return nil, err
	}
	var taken string
	return compare(r, 20, afterWrite, func(i int) (time.Duration, error) {
		run, model := b.newRun(fmt.Sprint("run-", i), always(waitForEvents))
		took, err := b.timeToRequest(ctx, run, model)
		if err == nil {
			run, err = b.awaitRun(ctx, run.Name, waitingAfter(1))
		}
		if err != nil {
			return 0, err
		}
		if !run.Status.Execution.Warm {
			return 0, errors.New("a run started cold: " + run.Status.Execution.ColdStart)
		}
		taken = string(run.Status.Execution.PodUID)
		return took, nil
	}, func(i int) (time.Duration, error) {
		if _, err := await(ctx, b, &v1.AgentTemplateList{}, func(template *v1.AgentTemplate) (bool, error) {
			return template.Status.WarmReady == 1 && string(template.Status.WarmPods[0]) != taken, nil
		}); err != nil {
			return 0, err
		}
		time.Sleep(afterPod)
		return baseline(i)
	})
}
