package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/test/harness"
)

// outcome is what became of one agent's attempt at one task.
type outcome struct {
	// fault is empty if the task was passed.
	fault              string
	modelCalls, tokens int64
}

// setup fills the workspace once. It also runs in children, which have the files already.
func (t task) setup() string {
	script := "[ ! -e .filled ] || exit 0\n: >.filled\n"
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		script += fmt.Sprintf("printf %%s %s >%s\n", process.ShellQuote(t.files[name]), name)
	}
	return script
}

// judge returns the script that checks the workspace and a run's result.
func (t task) judge(result string) string {
	return "RESULT=" + process.ShellQuote(result) + "\n" + t.check
}

// attempt gives a task to a run of the given name, and judges it. It leaves the run's tree cancelled.
func (t task) attempt(ctx context.Context, ns *harness.Namespace, name string, settings v1.Settings, timeout time.Duration) outcome {
	settings.Workspace = &v1.Workspace{Setup: []string{t.setup()}}
	// Otherwise a wait that the model keeps short could end before its event is sent.
	settings.Wait = &v1.WaitSettings{MinIdleTimeoutSeconds: new(int32(600))}
	// The check runs in the pod.
	settings.IdleOnCompleteSeconds = new(int32(harness.Patience.Seconds()))
	ns.Run(name, v1.AgentRunSpec{Prompt: t.prompt, Settings: settings})
	// A pod's start is not the agent's time.
	ns.Await(name, harness.That("started", func(run *v1.AgentRun) bool { return run.Status.Phase != "" && run.Status.Phase != v1.PhasePending }))

	user := user{task: t, ns: ns}
	run := &v1.AgentRun{}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		run = &v1.AgentRun{}
		ns.Get(name, run)
		return user.attend(run), nil
	})
	fault := fmt.Sprintf("out of time, in the phase %s", run.Status.Phase)
	if err == nil {
		fault = user.faultOf(run)
	}
	ns.Edit(name, func(spec *v1.AgentRunSpec) { spec.Cancel = v1.CancelTree })
	result := outcome{fault: fault}
	result.count(ns, name)
	return result
}

// count adds the usage of a run and its descendants. Status lags behind a run that is at work, and transcripts don't.
func (o *outcome) count(ns *harness.Namespace, name string) {
	var run v1.AgentRun
	if !ns.Get(name, &run) {
		return
	}
	var totals transcript.Totals
	for _, entry := range ns.Transcript(name) {
		totals.Add(entry)
	}
	o.modelCalls += totals.Usage.GetModelCalls()
	o.tokens += totals.Usage.GetInputTokens() + totals.Usage.GetCacheReadTokens() + totals.Usage.GetOutputTokens()
	for _, child := range run.Status.Children {
		o.count(ns, child.Name)
	}
}

// user plays a task's user, who has at most one event and one answer to give.
type user struct {
	task
	ns *harness.Namespace
	// gaveAt is the turn in which the user gave it, or zero.
	gaveAt int32
}

// attend gives a run what it rests for, and reports whether it can get no further.
func (u *user) attend(run *v1.AgentRun) bool {
	status := run.Status
	waits := status.Phase == v1.PhaseWaitingForEvents && len(status.Children) == 0
	asks := status.Phase == v1.PhaseBlocked
	switch {
	case !waits && !asks:
		return status.Phase.Done()
	case u.gaveAt > 0:
		return status.Turn.Number > u.gaveAt
	case waits && u.event != "":
		u.ns.Message(v1.AgentMessageSpec{Run: run.Name, Kind: v1.MessageEvent, Text: u.event})
	case asks && u.answer != "":
		u.ns.Send(run.Name, u.answer)
	default:
		return true
	}
	u.gaveAt = status.Turn.Number
	return false
}

func (u *user) faultOf(run *v1.AgentRun) string {
	status := run.Status
	succeeded := slices.DeleteFunc(slices.Clone(status.Children), func(child v1.Child) bool {
		var run v1.AgentRun
		return !u.ns.Get(child.Name, &run) || run.Status.Phase != v1.PhaseSuccess
	})
	switch {
	case status.Phase != v1.PhaseSuccess:
		return strings.TrimSpace(fmt.Sprint(status.Phase, " ", status.Reason))
	case u.event+u.answer != "" && u.gaveAt == 0:
		return "it did not wait or ask"
	case len(succeeded) < u.children:
		return fmt.Sprintf("%d of %d children succeeded", len(succeeded), u.children)
	}
	// A check that fails still exits with 0, to tell it from a kubectl that does.
	script := "cd /workspace\nif (" + u.judge(status.Result) + ") >/dev/null 2>&1; then echo passed; fi"
	if !strings.Contains(u.ns.Kubectl("exec", status.Execution.PodName, "--container", "agent", "--", "sh", "-c", script), "passed") {
		return "the check failed"
	}
	return ""
}
