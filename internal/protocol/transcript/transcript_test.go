package transcript_test

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func entry(t *testing.T, text string) *pb.Entry {
	t.Helper()
	parsed := &pb.Entry{}
	if err := prototext.Unmarshal([]byte(text), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestClose(t *testing.T) {
	for name, tc := range map[string]struct {
		call     string
		timedOut bool
		want     string
	}{
		"the watchdog gives a wait its result":     {`wait_for_events {}`, true, `wait_for_events {}`},
		"anything else cancels a wait":             {`wait_for_events {}`, false, `cancel {}`},
		"a server call is never taken for a wait":  {`use {name: "wait_for_events"} server {}`, true, `cancel {}`},
		"nor is an unknown variant":                {`use {name: "wait_for_events"}`, true, `cancel {}`},
		"a question is cancelled":                  {`use {name: "ask_user"} function {}`, false, `cancel {}`},
		"any other call was begun and interrupted": {`use {name: "shell"} function {}`, true, `interrupted {}`},
	} {
		t.Run(name, func(t *testing.T) {
			got := transcript.Close(entry(t, "tool_call {"+tc.call+"}").GetToolCall(), tc.timedOut)
			if !proto.Equal(got, entry(t, "tool_result {"+tc.want+"}")) {
				t.Errorf("got %v, want %s", got, tc.want)
			}
		})
	}
}

func TestUsageThatNobodyReportedStaysAbsent(t *testing.T) {
	var totals transcript.Totals
	totals.Add(entry(t, `model_response {usage {model_calls: 1 input_tokens: 5}}`))
	totals.Add(entry(t, `model_response {}`))
	totals.Add(entry(t, `compaction {usage {model_calls: 1 input_tokens: 2 output_tokens: 0}}`))
	if want := (&pb.Usage{ModelCalls: 2, InputTokens: new(int64(7)), OutputTokens: new(int64(0))}); !proto.Equal(totals.Usage, want) {
		t.Errorf("got %v, want %v", totals.Usage, want)
	}
}

func TestOpaqueBytesAreNeverCutToFit(t *testing.T) {
	call := &pb.ToolCall{Variant: &pb.ToolCall_Server{Server: &pb.ServerCall{Payload: make([]byte, transcript.MaxEntryBytes)}}}
	if err := transcript.Fit(transcript.Call(call)); !errors.Is(err, transcript.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{
		``: "",
		`input {kind: KIND_PROMPT text: "a\r\nb\n"}`:                           "prompt: a\nb",
		`input {kind: KIND_MESSAGE from: "p" text: "hi"}`:                      "message from p: hi",
		`input {kind: KIND_LIFECYCLE from: "p-a" phase: "Success" text: "42"}`: "child p-a is Success: 42",
		`input {kind: KIND_USER after_stop {phase: "Cancelled" time {}}}`:      "the run was cancelled at 1970-01-01T00:00:00Z, and this came afterwards:\nuser",
		`input {kind: KIND_APPROVAL approval {} text: "no"}`:                   "denied: no",
		`model_response {blocks {opaque: "x"} blocks {text: "hello"}}`:         "agent: hello",
		`model_response {blocks {tool_use {name: "shell"}}}`:                   "",
		`tool_call {use {name: "shell" arguments: "{}"}}`:                      "call shell: {}",
		`tool_result {output {text: "\033[31mred\033[0m" is_error: true}}`:     "tool error: red",
		`agent_output {text: "\033[2J\302\233\342\200\256\tx\n"}`:              `\x1b[2J\x9b\u202e` + "\tx",
		`turn_ended {number: 2 yielded {}}`:                                    "turn 2 ended, to wait for events",
		`turn_ended {number: 1 failure {reason: "R" message: "m"}}`:            "turn 1 failed (R): m",
	} {
		if got := transcript.Render(entry(t, text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
