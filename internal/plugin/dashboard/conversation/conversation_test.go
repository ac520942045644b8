package conversation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	started   = `execution_started {number: 1, pod_name: "p"}`
	shellCall = `tool_call {use {id: "c", name: "shell", arguments: '{"timeout":5,"command":"ls\\n-l"}'} function {}}`
	waitCall  = `tool_call {use {id: "c", name: "wait_for_events"} wait_for_events {}}`
)

// fold gives each entry the time of its number, counted from first.
func fold(t *testing.T, c *Conversation, first int64, entries ...string) []*Item {
	t.Helper()
	for i, text := range entries {
		entry := &pb.Entry{}
		if err := prototext.Unmarshal([]byte(text), entry); err != nil {
			t.Fatal(err)
		}
		entry.Time = timestamppb.New(time.Unix(first+int64(i), 0))
		c.Add(entry)
	}
	return c.Changed()
}

func describe(items []*Item) (lines []string) {
	for _, item := range items {
		line := fmt.Sprintln(item.Kind, item.Phase, item.Title, item.Preview, item.Text, item.Outcome)
		if item.Open {
			line += "(open)"
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestEntriesFoldIntoItems(t *testing.T) {
	for name, tt := range map[string]struct{ entries, want []string }{
		"only the marker ends set-up": {
			[]string{started, `setup_step {description: "clone"}`, `turn_started {number: 1}`},
			[]string{"setup in pod p (open)", "turn Turn 1"}},
		"the marker ends set-up": {[]string{started, `setup_phase_ended {}`}, []string{"setup in pod p"}},
		"a new execution has its own set-up": {
			[]string{started, started}, []string{"setup in pod p not finished", "setup in pod p (open)"}},
		"a result joins its call": {
			[]string{shellCall, `checkpoint {id: "x"}`, `tool_result {call_id: "c", output {text: "no", is_error: true}}`},
			[]string{"call Error shell ls ⏎ -l no failed"}},
		"a denied call keeps its tool's name, and is no failure": {
			[]string{`model_response {blocks {tool_use {id: "c", name: "shell", arguments: '{"command":"rm"}'}}}`,
				`input {kind: KIND_APPROVAL, approval {}}`, `tool_result {call_id: "c", output {text: "no", is_error: true}}`},
			[]string{"user denied", "call Cancelled shell rm no denied"}},
		"a result without its call stands alone": {[]string{`tool_result {call_id: "c", output {text: "ok"}}`}, []string{"call result ok ok"}},
		"malformed arguments are shown as they are": {
			[]string{`tool_call {use {name: "x", arguments: "{oops"}}`}, []string{"call x arguments: {oops (open)"}},
		"a wait is no ending": {
			[]string{waitCall, `turn_ended {yielded {}}`}, []string{"call WaitingForEvents wait_for_events (open)"}},
		"a wait that input ended is not called cancelled": {
			[]string{waitCall, `tool_result {call_id: "c", cancel {}}`}, []string{"call WaitingForEvents wait_for_events ended by new input"}},
		"an opaque call is no wait": {
			[]string{`tool_call {use {name: "wait_for_events"} server {}}`}, []string{"call wait_for_events (open)"}},
		"output runs on":             {[]string{`agent_output {text: "a"}`, `agent_output {text: "b"}`}, []string{"output ab"}},
		"a failed task is an error":  {[]string{`turn_ended {finished {summary: "no"}}`}, []string{"ending Error Could not finish the task no"}},
		"an unknown kind is skipped": {[]string{``}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, describe(fold(t, &Conversation{}, 0, tt.entries...))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnItemKeepsItsIDWhenItChangesAndWhereverReadingBegan(t *testing.T) {
	var whole, tail Conversation
	call := fold(t, &whole, 0, started, shellCall)[1]
	changed := fold(t, &whole, 2, `tool_result {call_id: "c", output {}}`)
	if len(changed) != 1 || changed[0].ID != call.ID {
		t.Errorf("the result changed %q, want only its call", describe(changed))
	}
	if got := fold(t, &tail, 1, shellCall)[0].ID; got != call.ID {
		t.Errorf("read from the middle, the call is %s, want %s", got, call.ID)
	}
	if fold(t, &tail, 1, shellCall)[0].ID == call.ID {
		t.Error("two entries of the same instant share an id")
	}
}
