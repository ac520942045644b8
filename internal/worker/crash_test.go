package worker_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var writes = []string{"Append", "Report", "Send", "Spawn", "PutBlob"}

// conversation is a run of two turns with a wait between them. Its agent adds
// one line to a file in each turn, and ends with the file as its result.
type conversation struct {
	newRun func(*testing.T) *run
	// resends says that an interrupted turn makes its calls again.
	resends bool
}

var conversations = map[string]conversation{
	"a command agent": {resends: true, newRun: func(t *testing.T) *run {
		return newScriptRun(t, `echo $AGENTRUN_TURN >> turns; case $AGENTRUN_TURN in
			1) for i in 1 2; do tool send_message '{"to":"parent","text":"hi"}'; done; tool wait_for_events {};;
			2) cat turns;;
		esac`)
	}},
	"an agent that goes on from its last step": {newRun: func(t *testing.T) *run {
		return newRun(t, stepByStep).tell(pb.Input_KIND_PROMPT, "go")
	}},
}

// stepByStep takes each step that the transcript does not show as taken, as the
// built-in agent does.
func stepByStep(ctx context.Context, turn agent.Turn, dir string) (*pb.TurnEnded, error) {
	taken := func(id string) bool {
		return slices.ContainsFunc(turn.Transcript(), func(e *pb.Entry) bool { return e.GetToolCall().GetUse().GetId() == id })
	}
	file := filepath.Join(dir, "turns")
	turns, _ := os.ReadFile(file)
	if id := fmt.Sprint("write-", turn.Number()); !taken(id) {
		turns = fmt.Appendln(turns, turn.Number())
		if err := os.WriteFile(file, turns, 0o600); err != nil {
			return nil, err
		}
		call := transcript.FunctionCall(&pb.ToolUse{Id: id, Name: "write_file"})
		if err := turn.RecordWithFiles(ctx, transcript.Call(call), transcript.Output(id, &pb.ToolOutput{})); err != nil {
			return nil, err
		}
	}
	if turn.Number() > 1 {
		return stopped(strings.TrimSpace(string(turns))), nil
	}
	for _, use := range []*pb.ToolUse{
		{Id: "send-1", Name: "send_message", Arguments: `{"to":"parent","text":"hi"}`},
		{Id: "send-2", Name: "send_message", Arguments: `{"to":"parent","text":"hi"}`},
		{Id: "wait", Name: "wait_for_events"},
	} {
		if taken(use.Id) {
			continue
		}
		if outcome, err := turn.Orchestrate(ctx, use); err != nil || outcome.Ending != nil {
			return outcome.Ending, err
		}
	}
	return stopped("the wait was stored without its ending"), nil
}

// play holds the conversation, with a new execution whenever one is lost. It
// calls fault after each write has taken effect, and answers with its error.
func (c conversation) play(t *testing.T, fault func(r *run, call string) error) {
	r := c.newRun(t)
	r.after = func(call string) error {
		if r.state.Mode == pb.RunState_MODE_WAIT {
			r.accept(&pb.Input{Kind: pb.Input_KIND_TIMEOUT, Text: "wake"})
		}
		if !slices.Contains(writes, call) {
			return nil
		}
		return fault(r, call)
	}
	for executions := 0; len(r.endings) < 2 && executions < 2; executions++ {
		r.start(skipInitialTurn, idleFor(0)).exitsCleanly()
	}
	c.check(t, r)
}

func (c conversation) check(t *testing.T, r *run) {
	story := r.story()
	for word, want := range map[string]int{"turn1": 1, "turn2": 1, "<go>": 1, "<wake>": 1, "end": 2, "=wait_for_events": 1} {
		equal(t, fmt.Sprintf("count of %q in %q", word, story), strings.Count(story, " "+word), want)
	}
	open := map[string]bool{}
	for _, entry := range r.entries() {
		if call := entry.GetToolCall(); call != nil {
			equal(t, "open twice: "+call.Use.Id, open[call.Use.Id], false)
			open[call.Use.Id] = true
		} else if result := entry.GetToolResult(); result != nil {
			equal(t, "open before its result: "+result.CallId, open[result.CallId], true)
			delete(open, result.CallId)
		}
	}
	equal(t, "calls left open", len(open), 0)
	equal(t, "turns ended", len(r.endings), 2)
	equal(t, "result", r.lastEnding().GetStopped().GetText(), "1\n2")
	if interrupted := strings.Count(story, "=interrupted"); c.resends || interrupted == 0 {
		equal(t, "messages sent", len(r.sent), 2)
	} else if len(r.sent) > 2 || len(r.sent) < 2-interrupted {
		t.Errorf("%d messages were sent in %q", len(r.sent), story)
	}
}

func TestAReplacementFinishesTheRunAfterACrashAtAnyWrite(t *testing.T) {
	t.Parallel()
	for name, c := range conversations {
		for outcome, answer := range map[string]error{"answered": nil, "unanswered": refusal(connect.CodeUnavailable, "lost")} {
			t.Run(name+", "+outcome, func(t *testing.T) {
				t.Parallel()
				for crashAt, crashed := 1, true; crashed && !t.Failed(); crashAt++ {
					crashed = false
					t.Run(fmt.Sprint("write ", crashAt), func(t *testing.T) {
						count := 0
						c.play(t, func(r *run, _ string) error {
							if count++; count != crashAt {
								return nil
							}
							// To the run, a worker that can do nothing more has crashed.
							crashed, r.token = true, "crashed"
							return answer
						})
					})
				}
			})
		}
	}
}

func TestALostAnswerToEveryWriteChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range conversations {
		t.Run(name, func(t *testing.T) {
			lost := map[string]bool{}
			c.play(t, func(_ *run, call string) error {
				if lost[call] = !lost[call]; lost[call] {
					return refusal(connect.CodeUnavailable, "lost")
				}
				return nil
			})
		})
	}
}
