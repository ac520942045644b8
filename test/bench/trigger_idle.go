package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/forgetest"
)

var idlePullRequests = flag.Int("pull-requests", 500, "how many pull requests the line forge-idle follows")

// An idle poll's requests do not depend on the time since the last, so the line polls each second, for a part of an hour's polls.
const (
	pollsInAnHour = 120
	countedPolls  = 20
	// settlingPolls outlast the minute for which a listener looks again at what has changed.
	settlingPolls = 66
)

// measureIdlePullRequests has a real listener follow pull requests on the stand-in for GitHub, whose quota is the target.
// Their workers are simulated, so that the line does not spend its time on starting pods.
func measureIdlePullRequests(ctx context.Context, b *bench) ([]row, error) {
	defer b.stopListening(ctx)
	repo := forgeserver.GitHub(b.program, b.host)
	for i := range *idlePullRequests {
		branch := fmt.Sprint("topic-", i)
		repo.SetCheck(repo.Branch(branch), forge.Check{Name: "ci", State: forge.CheckPassed})
		repo.Label(repo.OpenPullRequest(forgetest.Writer, branch), "agent")
	}
	return b.withFleet(ctx, func(ctx context.Context, f *fleet) ([]row, error) { return f.followIdle(ctx, repo) })
}

func (f *fleet) followIdle(ctx context.Context, repo *forgeserver.Repository) ([]row, error) {
	// The stand-in observes one call at a time. Its answers of 304, which cost none of GitHub's quota, count too.
	var polls, requests, firstCounted atomic.Int64
	repo.PageSize, repo.Observe = 100, func(call forgeserver.Call) {
		if query := call.URL.Query(); query.Has("since") && query.Get("page") == "1" {
			polls.Add(1)
		}
		if first := firstCounted.Load(); first > 0 && polls.Load() >= first && polls.Load() < first+countedPolls {
			requests.Add(1)
		}
	}
	spec := v1.AgentTriggerSpec{MaxActiveRuns: 50, Forge: &v1.ForgeTrigger{Type: v1.ForgeGitHub, URL: repo.URL(), PollSeconds: 1, SettleSeconds: 1}}
	pod, err := f.listen(ctx, spec, repo.Token(), f.newRun("", "").Spec.Settings)
	for number := 1; err == nil && number <= *idlePullRequests; number++ {
		_, err = f.awaitRun(ctx, fmt.Sprint("app-pr-", number), func(status *v1.AgentRunStatus) bool {
			return status.Phase == v1.PhaseWaitingForEvents && len(status.PullRequests) == 1
		})
	}
	if err != nil {
		return nil, err
	}
	firstCounted.Store(polls.Load() + settlingPolls)
	memory := row{what: "the listener's private memory", unit: "MiB", target: 20}
	for polls.Load() < firstCounted.Load()+countedPolls {
		time.Sleep(3 * time.Second)
		var kibibytes float64
		text, err := f.kubectl(ctx, "exec", pod.Name, "--", "awk", "/RssAnon/ { print $2 }", "/proc/1/status")
		if _, scanErr := fmt.Sscan(text, &kibibytes); err != nil || scanErr != nil {
			return nil, errors.Join(err, scanErr)
		}
		memory.measured = append(memory.measured, kibibytes/1024)
	}

	var runs v1.AgentRunList
	var wakes float64
	err = f.List(ctx, &runs, client.InNamespace(f.namespace))
	for _, run := range runs.Items {
		wakes += float64(run.Status.Turn.Number - 1)
	}
	hourly := float64(requests.Load()) * pollsInAnHour / countedPolls
	return []row{
		{what: fmt.Sprintf("%d idle pull requests: turns, and so model calls, after each run's first", len(runs.Items)), unit: "turns", measured: samples{wakes}, target: 0},
		{what: fmt.Sprintf("requests in an hour's %d polls, from %d of them", pollsInAnHour, countedPolls), unit: "requests", measured: samples{hourly}, target: 500},
		memory,
	}, err
}
