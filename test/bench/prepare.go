package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

// measureSharedClone weighs runs that each change one file of the same repository.
func measureSharedClone(ctx context.Context, b *bench) ([]row, error) {
	const repositoryBytes = 50_000_000
	_, workspace, err := b.serveRepository(ctx, fmt.Sprintf("head -c %d /dev/urandom >data", repositoryBytes))
	if err != nil {
		return nil, err
	}
	runs := scaled(100)
	for i := range runs {
		run := b.newScript(runName(i), "date >edit", workspace)
		run.Spec.IdleOnCompleteSeconds = new(int32(0))
		if _, err := b.runToSuccess(ctx, run); err != nil {
			return nil, err
		}
	}
	stored := harness.Connect(b.program).Store().NamespaceKiB(b.namespace)
	return []row{{
		what: fmt.Sprintf("stored for %d runs on one repository", runs), unit: "MiB", measured: samples{float64(stored) / 1024},
		baseline: "the repository", floor: samples{float64(repositoryBytes) / mebibyte}, target: 1.5,
	}}, nil
}

// serveRepository commits the files that a script makes. It returns a scratch folder, and a workspace that is a clone.
func (b *bench) serveRepository(ctx context.Context, script string) (scratch string, _ *v1.Workspace, err error) {
	scratch = b.program.TempDir()
	commit := exec.CommandContext(ctx, "sh", "-ec", "git init -q app; cd app\n"+script+`
		git add .; git -c user.name=bench -c user.email=bench@example.com commit -qm one`)
	commit.Dir = scratch
	_, err = output(commit)
	url, serveErr := b.serveGit(scratch)
	return scratch, &v1.Workspace{Repositories: []v1.Repository{{URL: url + "/app", Path: "."}}}, errors.Join(err, serveErr)
}

// newScript returns a run of a shell script, not yet created.
func (b *bench) newScript(name, script string, workspace *v1.Workspace) *v1.AgentRun {
	run := &v1.AgentRun{ObjectMeta: b.meta(name), Spec: v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(script)}}
	run.Spec.Workspace = workspace
	return run
}

func (b *bench) runToSuccess(ctx context.Context, run *v1.AgentRun) (*v1.AgentRun, error) {
	if err := b.Create(ctx, run); err != nil {
		return nil, err
	}
	return b.awaitRun(ctx, run.Name, succeeded)
}
