package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/cancel"
	"agentrun.dev/agentrun/internal/plugin/cli/collect"
	"agentrun.dev/agentrun/internal/plugin/cli/run"
	"agentrun.dev/agentrun/internal/plugin/cli/send"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/process"
)

// maxDiffBytes is about what clients take from a tool.
const maxDiffBytes = 64 << 10

type tools struct {
	*session.Session
	// lifetime ends with the server.
	lifetime context.Context
}

// do runs one of the plugin's own verbs. A model's text goes in on standard input, in a
// flag's value or after --, so that it can never be taken for a flag.
func (t tools) do(ctx context.Context, verb func(*session.Session) *cobra.Command, stdin string, args ...string) (out, notes string, err error) {
	stdout, stderr := process.NewBuffer(maxDiffBytes, maxDiffBytes), &strings.Builder{}
	captured := *t.Session
	captured.IOStreams = genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: stdout, ErrOut: stderr}
	command := verb(&captured)
	command.SetArgs(args)
	command.SilenceErrors, command.SilenceUsage = true, true
	err = command.ExecuteContext(ctx)
	return stdout.String(), stderr.String(), err
}

type startArguments struct {
	Prompt      string `json:"prompt" jsonschema:"The whole task. The agent sees nothing of this conversation."`
	WorkingCopy bool   `json:"working_copy,omitempty" jsonschema:"Send the current folder's git checkout as it is, with unpushed commits and uncommitted changes."`
	Template    string `json:"template,omitempty" jsonschema:"The AgentTemplate to use instead of the namespace's default one."`
}

func (t tools) start(ctx context.Context, a startArguments) (string, error) {
	if strings.TrimSpace(a.Prompt) == "" {
		return "", errors.New("the prompt is empty")
	}
	name := steer.NamePrefix(a.Prompt) + rand.String(5)
	var notes string
	failure := make(chan error, 1)
	// A large upload goes on after this call has answered.
	go func() {
		var err error
		_, notes, err = t.do(t.lifetime, run.Command, a.Prompt, "--name="+name, "--template="+a.Template, fmt.Sprint("--working-copy=", a.WorkingCopy))
		failure <- err
	}()
	select {
	case err := <-failure:
		return fmt.Sprintf("Started the run %s.\n%s", name, notes), err
	case <-ctx.Done():
		return fmt.Sprintf("The run %s is still being uploaded or set up. It is not found until the upload has ended.", name), nil
	}
}

type runArguments struct {
	Run string `json:"run" jsonschema:"The run's name."`
}

func (t tools) get(ctx context.Context, a runArguments) (string, error) {
	found, err := t.Run(ctx, a.Run)
	if err != nil {
		return "", err
	}
	return describe(found), nil
}

type waitArguments struct {
	runArguments
	Seconds float64 `json:"timeout_seconds,omitempty" jsonschema:"How long to wait. The default and the most is 50."`
}

func (t tools) wait(ctx context.Context, a waitArguments) (string, error) {
	cluster, err := t.Client()
	if err != nil {
		return "", err
	}
	found, err := t.Run(ctx, a.Run)
	if err != nil {
		return "", err
	}
	if 0 < a.Seconds && a.Seconds < maxCall.Seconds() {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, time.Duration(a.Seconds*float64(time.Second)))
		defer stop()
	}
	found, err = follow.Runs(cluster).One(ctx, found, func(run *v1.AgentRun) bool {
		return agentrun.Finished(run) || display.NeedsPerson(run)
	})
	if err != nil && ctx.Err() == nil {
		return "", err
	}
	return describe(found), nil
}

type sendArguments struct {
	runArguments
	Text string `json:"text" jsonschema:"What the agent is to read."`
}

func (t tools) send(ctx context.Context, a sendArguments) (string, error) {
	out, notes, err := t.do(ctx, send.Command, a.Text, "--", a.Run)
	return out + notes, err
}

func (t tools) cancel(ctx context.Context, a runArguments) (string, error) {
	out, notes, err := t.do(ctx, cancel.Command, "", "--", a.Run)
	return out + notes, err
}

func (t tools) diff(ctx context.Context, a runArguments) (string, error) {
	patch, notes, err := t.do(ctx, collect.DiffCommand, "", "--", a.Run)
	if err != nil || len(patch) <= maxDiffBytes {
		return notes + patch, err
	}
	// Part of a patch would apply in part.
	summary, _, err := t.do(ctx, collect.DiffCommand, "", "--stat", "--", a.Run)
	namespace, _ := t.Namespace()
	return fmt.Sprintf("%sThe patch is too large to return. To take it, run: kubectl agentrun diff -n %s %s | git apply\n%s",
		notes, namespace, session.RunName(a.Run), plaintext.Shorten(summary, maxDiffBytes)), err
}
