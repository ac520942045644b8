package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

// installFiles makes 20,000 files of about 2 kB, and one that differs with each install.
const installFiles = `for d in $(seq 200); do mkdir -p deps/$d; seq 45000 | split -l 450 - deps/$d/f; done; head -c 16 /dev/urandom | od -An -tx1 >deps/id`

// measurePrepare times starts that restore an install, and weighs runs that share a clone.
func measurePrepare(ctx context.Context, b *bench) ([]row, error) {
	const repositoryMB = 50
	root, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return nil, err
	}
	b.cleanUps = append(b.cleanUps, func(context.Context) error { return os.RemoveAll(root) })
	sh := func(script string) error {
		command := exec.CommandContext(ctx, "sh", "-ec", script)
		command.Dir = root
		_, err := output(command)
		return err
	}
	url, err := b.serveGit(root)
	if err := errors.Join(err, sh(fmt.Sprintf(`
		mkdir small large; echo deps >small/.gitignore; head -c %d000000 /dev/urandom >large/data
		for r in small large; do git -C $r init -q; git -C $r add .; git -C $r -c user.name=bench -c user.email=bench@example.com commit -qm one; done
		%s; tar -czf deps.tgz deps`, repositoryMB, installFiles))); err != nil {
		return nil, err
	}
	finish := func(name, script string, workspace v1.Workspace) (*v1.AgentRun, error) {
		run := &v1.AgentRun{ObjectMeta: b.meta(name), Spec: v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(script)}}
		run.Spec.Workspace, run.Spec.IdleOnCompleteSeconds = &workspace, new(int32(0))
		if err := b.Create(ctx, run); err != nil {
			return nil, err
		}
		return b.awaitRun(ctx, name, succeeded)
	}

	store := harness.Connect(&program{b}).Store()
	runs := scaled(100)
	for i := range runs {
		if _, err := finish(runName(i), "date >large/edit", v1.Workspace{Repositories: []v1.Repository{{URL: url + "/large"}}}); err != nil {
			return nil, err
		}
	}
	stored := row{
		what: fmt.Sprintf("stored for %d runs on one repository", runs), unit: "MiB", measured: samples{float64(store.NamespaceKiB(b.namespace)) / 1024},
		baseline: "the repository", floor: samples{repositoryMB * 1e6 / (1 << 20)}, target: 1.5,
	}

	installing := v1.Workspace{
		Repositories: []v1.Repository{{URL: url + "/small", Path: "."}},
		Install:      &v1.Install{Run: []string{installFiles}, KeyFiles: []string{".gitignore"}},
	}
	_, err = finish("first", "true", installing)
	pod, podErr := b.podBaseline(ctx)
	if err := errors.Join(err, podErr); err != nil {
		return nil, err
	}
	installs := map[string]bool{}
	rows, err := compare(row{what: "run created → done, with 20,000 installed files", baseline: "pod + 1.5 × tar -x", target: 1}, scaled(7), afterPod, func(i int) (time.Duration, error) {
		start := time.Now()
		run, err := finish(fmt.Sprint("later-", i), "cat deps/id", installing)
		if err == nil {
			installs[run.Status.Result] = true
		}
		return time.Since(start), err
	}, func(i int) (time.Duration, error) {
		took, err := pod(i)
		start := time.Now()
		err = errors.Join(err, sh(fmt.Sprintf("mkdir x%d; tar -xzf deps.tgz -C x%d", i, i)))
		return took + time.Since(start)*3/2, err
	})
	return append(rows, row{what: "different installs among those runs", measured: samples{float64(len(installs))}, target: 1}, stored), err
}
