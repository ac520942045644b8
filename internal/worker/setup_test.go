package worker_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestAOneTurnRunTakesTwoReports(t *testing.T) {
	t.Parallel()
	r := newRun(t, callFirst("finish_task", `{"summary":"42"}`)).tell(pb.Input_KIND_PROMPT, "go")
	r.start(idleFor(0)).exitsCleanly()
	equal(t, "transcript", r.story(), "execution1 ready turn1 <go> finish_task =output end")
	equal(t, "reports", r.events(), "setup_ended turn_ended")
	equal(t, "summary", r.lastEnding().GetFinished().GetSummary(), "42")
	equal(t, "success", r.lastEnding().GetFinished().GetSuccess(), true)
	equal(t, "segments reported", r.progress.Segments, int64(len(r.segments)))
}

func TestTheFirstTurn(t *testing.T) {
	t.Parallel()
	prompt := func(text string) func(*worker.Options) { return func(o *worker.Options) { o.Prompt = text } }
	for name, tc := range map[string]struct {
		options []func(*worker.Options)
		want    string
	}{
		"is skipped with the flag, and set-up is still marked": {[]func(*worker.Options){skipInitialTurn}, "execution1 ready"},
		"is skipped for a prompt of white space":               {[]func(*worker.Options){skipInitialTurn, prompt(" \n")}, "execution1 ready"},
		"runs a local prompt":                                  {[]func(*worker.Options){prompt("hi")}, "execution1 ready turn1 <hi> end"},
		"runs a local prompt despite the flag":                 {[]func(*worker.Options){skipInitialTurn, prompt("hi")}, "execution1 ready turn1 <hi> end"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, stopAtOnce)
			r.start(append(tc.options, idleFor(time.Millisecond))...).exitsCleanly()
			equal(t, "transcript", r.story(), tc.want)
		})
	}
}

func TestAnExecutionThatCannotWorkReportsWhy(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange         func(*run)
		option          func(*worker.Options)
		reason, message string
		story           string
	}{
		"a failed set-up command, with the end of its output": {
			arrange: func(r *run) {
				r.config.Workspace.Setup = []string{"true", "seq 100000; echo no $0 " + secretValue + " >&2; exit 3", "true"}
			},
			reason: "SetupFailed", message: "100000\nno sh [masked secret]", story: "execution1 step step",
		},
		"an image without sh": {
			arrange: func(r *run) { r.t.Setenv("PATH", r.t.TempDir()) },
			reason:  "ImageUnsuitable", message: "no sh", story: "execution1",
		},
		"settings that the agent refuses": {
			option: func(o *worker.Options) {
				o.NewAgent = func(context.Context, worker.Site) (agent.Agent, error) { return nil, errors.New("no model") }
			},
			reason: "InvalidSettings", message: "no model", story: "execution1",
		},
		"no input, and no flag to skip the turn": {
			arrange: func(r *run) { r.inbox = nil },
			reason:  "NoInput", message: "--skip-initial-turn", story: "execution1 ready",
		},
		"a damaged transcript": {
			arrange: func(r *run) { r.refuse("ReadTranscript", connect.CodeDataLoss, "segment 3 is torn") },
			reason:  "TranscriptDamaged", message: "segment 3 is torn",
		},
		"a damaged checkpoint": {
			arrange: func(r *run) {
				r.config.Workspace.BaseCheckpoint = strings.Repeat("a", 64)
				r.refuse("GetBlob", connect.CodeDataLoss, "the blob is torn")
			},
			reason: "CheckpointDamaged", message: "the blob is torn",
		},
		"a full transcript": {
			arrange: func(r *run) { r.refuse("Append", connect.CodeResourceExhausted, "maxStoredBytes") },
			reason:  "LimitReached", message: "maxStoredBytes",
		},
		"no room for a checkpoint": {
			arrange: func(r *run) {
				r.config.Workspace.Setup = []string{"echo a > a"}
				r.refuse("PutBlob", connect.CodeResourceExhausted, "maxStoredBytes")
			},
			reason: "LimitReached", message: "maxStoredBytes", story: "execution1 step ready turn1 <go>",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, stopAtOnce).tell(pb.Input_KIND_PROMPT, "go")
			if tc.arrange != nil {
				tc.arrange(r)
			}
			var options []func(*worker.Options)
			if tc.option != nil {
				options = append(options, tc.option)
			}
			if err := r.start(options...).wait(); err == nil {
				t.Fatal("the worker exited without an error")
			}
			failure := r.lastReport().GetFailure()
			equal(t, "reason", failure.GetReason(), tc.reason)
			contains(t, "the message", failure.GetMessage(), tc.message)
			if tc.story != "" {
				equal(t, "transcript", r.story(), tc.story)
			}
		})
	}
}

func TestANewExecutionKeepsWhatTheOldOneStoredUntilTheFence(t *testing.T) {
	t.Parallel()
	r := newRun(t, stopAtOnce)
	r.before = func(call string) error {
		if call == "Append" && len(r.segments) == 0 {
			r.store(&pb.Entry{Kind: &pb.Entry_SetupStep{SetupStep: &pb.SetupStep{}}})
		}
		return nil
	}
	r.start(skipInitialTurn, idleFor(0)).exitsCleanly()
	equal(t, "transcript", r.story(), "step execution1 ready")
}

func TestAnExecutionThatNoLongerCountsExitsQuietly(t *testing.T) {
	t.Parallel()
	for name, supersede := range map[string]func(*run){
		"when its segment number is taken": func(r *run) { r.store(&pb.Entry{}) },
		"when it is denied":                func(r *run) { r.token = "another" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, stopAtOnce)
			p := r.start(skipInitialTurn)
			r.untilAtRest(pb.RunState_MODE_IDLE, 0)
			r.edit(func() { supersede(r) })
			r.tell(pb.Input_KIND_USER, "hi")
			p.exitsCleanly()
			equal(t, "transcript", r.story(), "execution1 ready")
		})
	}
}

func TestARotatedTokenIsUsedAndABrokenConnectionMended(t *testing.T) {
	t.Parallel()
	r := newRun(t, callFirst("wait_for_events", "")).tell(pb.Input_KIND_PROMPT, "go")
	p := r.start()
	r.untilAtRest(pb.RunState_MODE_WAIT, 1)
	r.edit(func() {
		r.token = "rotated"
		must(t, os.WriteFile(p.tokenFile, []byte("rotated\n"), 0o600))
	})
	r.server.CloseClientConnections()
	r.tell(pb.Input_KIND_USER, "hi")
	r.untilAtRest(pb.RunState_MODE_IDLE, 2)
	equal(t, "transcript", r.story(), "execution1 ready turn1 <go> wait_for_events end turn2 =cancel <hi> end")
}

func TestATurnThatEndsWithTheWorkspaceOverItsLimitFails(t *testing.T) {
	r := newRun(t, stopAtOnce).tell(pb.Input_KIND_PROMPT, "go")
	r.config.Workspace.Setup, r.config.Workspace.MaxBytes = []string{"seq 10000 > big"}, 1000
	if err := r.start(func(options *worker.Options) { options.IdleOnComplete = 0 }).wait(); err != nil {
		t.Fatal(err)
	}
	failure := r.lastReport().GetTurnEnded().GetFailure()
	equal(t, "reason", failure.GetReason(), "LimitReached")
	contains(t, "the message", failure.GetMessage(), "big")
}
