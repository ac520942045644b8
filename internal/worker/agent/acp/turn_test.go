package acp_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent/acp"
	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

const patience = time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestTextCallsPlansAndUsageGoIntoTheTranscript(t *testing.T) {
	r := newPuppet(t)
	r.options.Config.Instructions = "Prefer small commits."
	ending := r.turn(user(`!say Caf
!say é.
!update {"sessionUpdate":"plan","entries":[{"content":"look","status":"completed","priority":"low"},{"content":"fix","status":"in_progress","priority":"low"}]}
!update {"sessionUpdate":"from_the_future"}
!update 7
!shell echo hi
!call send_message
!say Done.
!answer "result":{"stopReason":"end_turn","usage":{"inputTokens":3,"cachedWriteTokens":2,"outputTokens":7,"totalTokens":12}}`))
	contains(t, r.rendered(), `
agent: Café.
plan:
[x] look
[>] fix
call shell: {"command":"echo hi"}
result: hi
call send_message: {}
result: ran send_message
agent: Done.
turn 1 ended
`)
	contains(t, r.lastPrompt(), "Prefer small commits.", "Your name is run.")
	usage := transcript.Summarise(r.Transcript()).Usage
	if ending.GetStopped().GetText() != "Done." || usage.GetInputTokens() != 5 || usage.GetOutputTokens() != 7 || usage.CacheReadTokens != nil {
		t.Errorf("the turn ended with %v, and used %v", ending, usage)
	}
}

func TestAWaitEndsTheTurn(t *testing.T) {
	for name, after := range map[string]string{
		"if the agent stops by itself":     "",
		"if it goes on until cancelled":    "!say And\n!ramble",
		"if it takes no notice of that":    "!hang",
		"if it dies":                       "!exit",
		"if it answers with an error then": `!answer "error":{"code":-32603,"message":"aborted"}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newPuppet(t)
			r.options.Timeouts = acp.Timeouts{Start: patience, Silence: patience, Yield: 300 * time.Millisecond}
			if ending := r.turn(user("!call wait_for_events\n" + after)); ending.GetYielded() == nil {
				t.Errorf("the turn ended with %v", ending)
			}
			ending := r.turn(&pb.Input{Kind: pb.Input_KIND_LIFECYCLE, From: "run-a", Phase: "Success", Text: "!say Woken."})
			contains(t, ending.GetStopped().GetText(), "Woken.")
			contains(t, r.lastPrompt(), `<agentrun-event kind="lifecycle" from="run-a" phase="Success">`)
		})
	}
}

func TestAUsersTextIsNeverTakenForASlashCommand(t *testing.T) {
	r := newPuppet(t)
	r.turn(user("hello"))
	r.turn(user(" /logout is broken"))
	if prompt := r.lastPrompt(); strings.HasPrefix(prompt, "/") || !strings.HasSuffix(prompt, "/logout is broken") {
		t.Errorf("the prompt is %q", prompt)
	}
}

func TestTheModelProxy(t *testing.T) {
	hello := ms.Steps(ms.Reply{Text: "Hello.", Usage: &ms.Usage{Input: 3, CacheRead: 4, Output: 5}})
	t.Run("keeps the key out of the agent's environment, and counts usage", func(t *testing.T) {
		r := newPuppet(t)
		model := r.withModel(ms.ChatCompletions, hello)
		r.turn(user("!model\n!model\n!shell env"))
		contains(t, model.Requests()[0].Header.Get("Authorization"), ms.Key)
		occurs(t, r.rendered(), "masked", 0)
		contains(t, r.rendered(), "OPENAI_API_KEY=agentrun-")
		if u := transcript.Summarise(r.Transcript()).Usage; u.GetModelCalls() != 2 || u.GetInputTokens() != 6 || u.GetOutputTokens() != 10 {
			t.Errorf("the usage is %v", u)
		}
	})
	t.Run("answers in the model's place after a wait", func(t *testing.T) {
		r := newPuppet(t)
		model := r.withModel(ms.ChatCompletions, hello)
		r.turn(user("!call wait_for_events\n!model"))
		contains(t, r.file("model.log"), modelproxy.LastWord)
		if len(model.Requests()) > 0 {
			t.Error("the model was asked")
		}
	})
	t.Run("lets no request pass the token budget", func(t *testing.T) {
		r := newPuppet(t)
		model := r.withModel(ms.ChatCompletions, hello)
		r.budget = errors.New("spent")
		if _, err := r.tryTurn(t.Context(), user("!model")); !errors.Is(err, r.budget) || len(model.Requests()) > 0 {
			t.Errorf("got %v after %d requests", err, len(model.Requests()))
		}
	})
	t.Run("ends the turn on a refused key, which the agent never sees", func(t *testing.T) {
		r := newPuppet(t)
		r.withModel(ms.ChatCompletions, hello)
		r.options.Secrets[keyVariable] = "made-up-and-wrong"
		failure := r.turn(user("!model\n!model\n!hang")).GetFailure()
		contains(t, failure.GetReason()+r.file("model.log"), "APIKeyRefused", "Incorrect API key")
		occurs(t, failure.GetMessage()+r.file("model.log"), "made-up-and-wrong", 0)
	})
	t.Run("tells a failed model call from the agent's own last words", func(t *testing.T) {
		r := newPuppet(t)
		r.withModel(ms.ChatCompletions, ms.Sequence(ms.Fail(503, "busy"), ms.Say("Hello."), ms.Fail(503, "busy")))
		contains(t, r.turn(user("!model\n!model\n!say Fine.")).GetStopped().GetText(), "Fine.")
		contains(t, r.turn(user("!model\n!say busy")).GetFailure().GetReason(), "ModelUnavailable")
	})
}

func TestAnAgentsFailureNamesItsCause(t *testing.T) {
	short := time.Second
	for name, c := range map[string]struct {
		quirk, prompt string
		command       []string
		timeouts      acp.Timeouts
		want          []string
	}{
		"a missing executable":   {command: []string{"no-such-agent"}, want: []string{"AgentNotFound", `"no-such-agent"`}},
		"a program of no ACP":    {command: []string{"sh", "-c", "echo usage: foo; echo oops >&2"}, want: []string{"AgentExited", "not ACP:\nusage: foo", "error:\noops"}},
		"a refused login":        {quirk: "logged-out", want: []string{"LoginRefused", "Authentication required", "puppet: starting"}},
		"an unsupported version": {quirk: "future", want: []string{"AgentProtocolError", "version 99", "puppet: starting"}},
		"a hang at the start":    {quirk: "deaf", timeouts: acp.Timeouts{Start: short}, want: []string{"AgentHung", "initialize"}},
		"a hang in a turn": {
			prompt: "!hang", timeouts: acp.Timeouts{Start: patience, Silence: short}, want: []string{"AgentHung", "sent nothing", "puppet: starting"},
		},
		"a death":            {prompt: "!exit out of memory near " + ms.Key, want: []string{"AgentExited", "code 3", "out of memory near [masked"}},
		"an error":           {prompt: `!answer "error":{"code":-32603,"message":"Internal error","data":"disk full"}`, want: []string{"AgentFailed", "disk full"}},
		"a malformed answer": {prompt: `!answer "result":[]`, want: []string{"AgentProtocolError", "session/prompt"}},
		"an early stop":      {prompt: `!answer "result":{"stopReason":"max_tokens"}`, want: []string{"AgentFailed", "max_tokens"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPuppet(t, c.quirk)
			r.options.Timeouts = c.timeouts
			if c.command != nil {
				r.options.Config.Acp.Command = c.command
			}
			failure := r.turn(user(c.prompt)).GetFailure()
			contains(t, failure.GetReason()+": "+failure.GetMessage(), c.want...)
		})
	}
}

func TestAnAgentThatDiedStartsAgainWithWhatItMissed(t *testing.T) {
	r := newPuppet(t)
	r.turn(user("!shell echo half-$((1+1))\n!exit"))
	contains(t, r.turn(user("!say Back.")).GetStopped().GetText(), "Back.")
	contains(t, r.lastPrompt(), "half-2")
}

func TestNoiseAndHugeLinesDoNotBreakTheConnection(t *testing.T) {
	r := newPuppet(t)
	contains(t, r.turn(user("!print Update available!\n!huge\n!say Done.")).GetStopped().GetText(), "Done.")
	r.turn(user("!print more"))
	occurs(t, r.rendered(), "passed over:\nUpdate available!", 1)
}

func TestCancelStopsTheAgentAndItsProcesses(t *testing.T) {
	r := newPuppet(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := r.tryTurn(ctx, user("!shell trap '' TERM; echo $$ > pid; exec sleep 600"))
		ended <- err
	}()
	eventually(t, "the command runs", func() bool { return strings.HasSuffix(r.file("pid"), "\n") })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the turn returned %v", err)
	}
	eventually(t, "the command is gone", func() bool {
		command, _ := os.ReadFile("/proc/" + strings.TrimSpace(r.file("pid")) + "/cmdline")
		return len(command) == 0
	})
	contains(t, r.rendered(), "the call was interrupted")
}
