package worker_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestTheNextTurnClosesAnOpenCallInItsFirstSegment(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tool, arguments string
		opaque          bool
		wake            pb.Input_Kind
		want            string
	}{
		"the watchdog gives a wait its result":    {tool: "wait_for_events", wake: pb.Input_KIND_TIMEOUT, want: "=wait_for_events"},
		"a message cancels a wait":                {tool: "wait_for_events", wake: pb.Input_KIND_USER, want: "=cancel"},
		"an opaque call is never taken as a wait": {tool: "wait_for_events", opaque: true, wake: pb.Input_KIND_TIMEOUT, want: "=cancel"},
		"an answer cancels a question":            {tool: "ask_user", arguments: `{"question":"?"}`, wake: pb.Input_KIND_USER, want: "=cancel"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, callFirst(tc.tool, tc.arguments)).tell(pb.Input_KIND_PROMPT, "go")
			r.opaqueWaits = tc.opaque
			r.start()
			first := r.lastEnding()
			r.tell(tc.wake, "wake")
			r.untilAtRest(pb.RunState_MODE_IDLE, 2)

			equal(t, "transcript", r.story(), "execution1 ready turn1 <go> "+tc.tool+" end turn2 "+tc.want+" <wake> end")
			equal(t, "reports", r.events(), "setup_ended turn_ended turn_taken turn_ended")
			for _, together := range []string{tc.tool + " end", "turn2 " + tc.want + " <wake>"} {
				if !slices.ContainsFunc(r.decodedSegments(), func(s *pb.Segment) bool { return strings.Contains(storyOf(s.Entries), together) }) {
					t.Errorf("no one segment holds %q", together)
				}
			}
			if tc.opaque {
				equal(t, "payload", string(first.GetYielded().GetCall().GetServer().GetPayload()), "\xff"+secretValue)
			}
		})
	}
}

func TestAToolsRefusalGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ tool, arguments, want string }{
		"malformed arguments":         {"send_message", `{"to":`, "one JSON object"},
		"arguments that are no UTF-8": {"finish_task", "{\xff}", "one JSON object"},
		"a wait for no children":      {"wait_for_events", `{"until":"all_children"}`, "no child to wait for"},
		"a message to itself":         {"send_message", `{"to":"run","text":"x"}`, "cannot message itself"},
		"a message to nobody":         {"send_message", `{"to":"","text":"x"}`, "name the receiver"},
		"an oversized message":        {"send_message", `{"to":"parent","text":"` + strings.Repeat("x", workerenv.MaxTextBytes+1) + `"}`, "the limit is"},
		"an empty question":           {"ask_user", `{"question":" "}`, "empty"},
		"no children":                 {"run_agents", `{"agents":[]}`, "no children"},
		"one child's name":            {"run_agents", `{"agents":[{"name":"a","prompt":""},{"name":"taken","prompt":""}]}`, "a: started as run-a\ntaken: not started"},
		"a merge from a stranger":     {"merge_agent_changes", `{"name":"x"}`, "no such child"},
		"another tool":                {"shell", `{}`, "not an orchestration tool"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, callFirst(tc.tool, tc.arguments)).tell(pb.Input_KIND_PROMPT, "go")
			r.start(idleFor(0)).exitsCleanly()
			equal(t, "transcript", r.story(), "execution1 ready turn1 <go> "+tc.tool+" =error end")
			contains(t, "the tool's output", r.lastEnding().GetStopped().GetText(), tc.want)
		})
	}
}

func TestACallIsStoredBeforeItHasAnEffect(t *testing.T) {
	t.Parallel()
	r := newRun(t, callFirst("send_message", `{"to":"parent","text":"hi"}`)).tell(pb.Input_KIND_PROMPT, "go")
	var stored string
	r.before = func(call string) error {
		if call == "Send" {
			stored = storyOf(r.entries())
		}
		return nil
	}
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "transcript when the message was sent", stored, "execution1 ready turn1 <go> send_message")
}

func TestAModelThatReusesACallIDSendsEachMessage(t *testing.T) {
	t.Parallel()
	send := callFirst("send_message", `{"to":"parent","text":"hi"}`)
	r := newRun(t, func(ctx context.Context, turn agent.Turn, dir string) (*pb.TurnEnded, error) {
		if _, err := send(ctx, turn, dir); err != nil {
			return nil, err
		}
		return send(ctx, turn, dir)
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "messages sent", len(r.sent), 2)
}

func TestAnAgentBeginsWithoutWaitingForTheStoreOrTheReport(t *testing.T) {
	t.Parallel()
	var r *run
	r = newRun(t, func(context.Context, agent.Turn, string) (*pb.TurnEnded, error) {
		r.edit(func() { r.before = func(string) error { return nil } })
		return stopped("ok"), nil
	})
	r.start(skipInitialTurn)
	r.untilAtRest(pb.RunState_MODE_IDLE, 0)
	r.until("the worker watches", func() bool { return slices.Contains(r.calls, "Watch") })
	r.edit(func() { r.before = func(string) error { return refusal(connect.CodeUnavailable, "down") } })
	r.tell(pb.Input_KIND_USER, "hi")
	r.untilAtRest(pb.RunState_MODE_IDLE, 1)
}

func TestInputDuringATurnJoinsTheNextModelCall(t *testing.T) {
	t.Parallel()
	var r *run
	r = newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		r.tell(pb.Input_KIND_USER, "hurry")
		for len(turn.Inputs()) < 2 && ctx.Err() == nil {
			if err := turn.BeforeModelCall(ctx); err != nil {
				return nil, err
			}
		}
		return stopped("ok"), nil
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "transcript", r.story(), "execution1 ready turn1 <go> <hurry> end")
}

func TestARepeatedInputIsDroppedButCounted(t *testing.T) {
	t.Parallel()
	r := newRun(t, stopAtOnce)
	r.accept(&pb.Input{Id: "same", Text: "first"})
	r.accept(&pb.Input{Id: "same", Text: "again"})
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "transcript", r.story(), "execution1 ready turn1 <first> end")
	equal(t, "inputs reported", r.progress.InputsThrough, 2)

	r.turnOpen = true
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "transcript after a lost report", r.story(), "execution1 ready turn1 <first> end execution2 ready")
	equal(t, "inputs reported again", r.progress.InputsThrough, 2)
}

func TestATurnThatTheRunGivesUpOnKeepsItsInputs(t *testing.T) {
	t.Parallel()
	r := newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		if turn.Number() == 1 {
			turn.Record(transcript.Call(transcript.FunctionCall(&pb.ToolUse{Id: "c", Name: "shell"})))
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return stopped(turn.Inputs()[0].Text), nil
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.start()
	r.until("the call has begun", func() bool { return strings.HasSuffix(storyOf(r.entries()), "shell") })
	r.edit(func() {
		r.turnOpen = false
		r.setMode(pb.RunState_MODE_IDLE)
	})
	r.tell(pb.Input_KIND_USER, "again")
	equal(t, "the next turn's first input", r.lastEnding().GetStopped().GetText(), "again")
	equal(t, "transcript", r.story(), "execution1 ready turn1 <go> shell turn2 =interrupted <again> end")
}

func TestTheModelIsNotCalledBeyondTheTokenAllowance(t *testing.T) {
	t.Parallel()
	r := newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		for {
			if err := turn.BeforeModelCall(ctx); err != nil {
				return nil, err
			}
			usage := &pb.Usage{ModelCalls: 1, InputTokens: new(int64(40))}
			turn.Record(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Usage: usage}}})
		}
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.allowance = 100
	r.after = func(string) error {
		if len(r.reports) > 0 {
			r.allowance = 200
		}
		return nil
	}
	_ = r.start().wait()
	equal(t, "reports", r.events(), "setup_ended progress progress failure")
	equal(t, "reason", r.lastReport().GetFailure().GetReason(), "LimitReached")
	equal(t, "model calls", r.progress.Usage.ModelCalls, 5)
	equal(t, "output tokens, which nobody reported", r.progress.Usage.OutputTokens, nil)
}

func TestNoEntryOrBacklogIsTooLargeToStore(t *testing.T) {
	t.Parallel()
	r := newRun(t, func(context.Context, agent.Turn, string) (*pb.TurnEnded, error) {
		return stopped("start\xff" + strings.Repeat("é", workerenv.MaxRPCBytes/2) + "end"), nil
	})
	const inputs = workerenv.MaxRPCBytes/workerenv.MaxTextBytes + 1
	for range inputs {
		r.tell(pb.Input_KIND_USER, strings.Repeat("x", workerenv.MaxTextBytes))
	}
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "inputs stored", strings.Count(r.story(), "<x"), inputs)
	text := r.lastEnding().GetStopped().GetText()
	equal(t, "start and end kept", strings.HasPrefix(text, "start\uFFFDé") && strings.HasSuffix(text, "éend"), true)
}

func TestOnlyALastingActivityIsReported(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		storeDown bool
		want      string
	}{
		"the agent's": {want: "running [masked secret]"},
		"the store's": {storeDown: true, want: "storing the transcript, which keeps failing: unavailable: the disk is full"},
	} {
		var r *run
		r = newRun(t, func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
			if tc.storeDown {
				r.edit(func() { r.refuse("Append", connect.CodeUnavailable, "the disk is full") })
				turn.Record(&pb.Entry{})
			}
			turn.SetActivity("running " + secretValue)
			<-ctx.Done()
			return nil, ctx.Err()
		}).tell(pb.Input_KIND_PROMPT, "go")
		began := time.Now()
		r.start()
		// Both runs are started before either is waited for.
		defer func() {
			r.until(name+" activity shows", func() bool { return r.progress.GetActivity() == tc.want })
			equal(t, "reports", r.events(), "setup_ended progress")
			equal(t, "reported late enough", time.Since(began) >= 5*time.Second, true)
		}()
	}
}

func TestWhatASummaryReplacesLeavesMemoryAndStaysStored(t *testing.T) {
	t.Parallel()
	r := newRun(t, func(_ context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		if turn.Number() == 1 {
			turn.Record(transcript.Output("old", &pb.ToolOutput{}), transcript.Output("new", &pb.ToolOutput{IsError: true}))
			turn.Record(&pb.Entry{Kind: &pb.Entry_Compaction{Compaction: &pb.Compaction{KeepFrom: int64(len(turn.Transcript()) - 1)}}})
		}
		return stopped(storyOf(turn.Transcript())), nil
	}).tell(pb.Input_KIND_PROMPT, "go")
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "what the agent had", r.lastEnding().GetStopped().GetText(), "<go> =error")
	r.tell(pb.Input_KIND_USER, "more").start(idleFor(0)).exitsCleanly()
	equal(t, "what its replacement had", r.lastEnding().GetStopped().GetText(), "<go> =error end execution2 ready turn2 <more>")
	contains(t, "the transcript", r.story(), "execution1 ready turn1 <go> =output =error end")
}
