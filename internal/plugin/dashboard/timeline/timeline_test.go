package timeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/timestamppb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestSpansFollowTheTranscript(t *testing.T) {
	const turn, wait, user = `turn_started {}`, `turn_ended {yielded {}}`, `input {kind: KIND_USER}`
	for name, tt := range map[string]struct {
		entries []string
		phase   v1.Phase
		want    string
	}{
		"a run without a turn is pending": {nil, v1.PhasePending, "Pending@0[]"},
		"a child wakes a wait": {
			[]string{turn, `input {kind: KIND_PROMPT}`, wait, turn, `input {kind: KIND_LIFECYCLE, from: "a", phase: "Error"}`}, v1.PhaseInProgress,
			"Pending@0[] InProgress@1[] WaitingForEvents@3[child a is Error] InProgress@4[]"},
		"a failure stands before the successes that were held back": {
			[]string{turn, wait, turn, `input {kind: KIND_LIFECYCLE, from: "a", phase: "Success"}`, `input {kind: KIND_LIFECYCLE, from: "b", phase: "Error"}`}, v1.PhaseInProgress,
			"Pending@0[] InProgress@1[] WaitingForEvents@2[child b is Error child a is Success] InProgress@3[]"},
		"the watchdog is named once": {
			[]string{turn, wait, turn, `tool_result {wait_for_events {}}`, `input {kind: KIND_TIMEOUT}`}, v1.PhaseInProgress,
			"Pending@0[] InProgress@1[] WaitingForEvents@2[the watchdog] InProgress@3[]"},
		"input during a turn woke nothing": {
			[]string{turn, `turn_ended {question {}}`, turn, user, `model_response {}`, `input {kind: KIND_MESSAGE}`, `turn_ended {stopped {}}`}, v1.PhaseSuccess,
			"Pending@0[] InProgress@1[] Blocked@2[user] InProgress@3[] Success@7[]"},
		"a cancel that was undone breaks the wait": {
			[]string{turn, wait, turn, `input {kind: KIND_MESSAGE}`, `input {kind: KIND_USER, after_stop {phase: "Cancelled", time {seconds: 2}}}`}, v1.PhaseInProgress,
			"Pending@0[] InProgress@1[] WaitingForEvents@2[] Cancelled@2[message user] InProgress@3[]"},
		"a cancel comes from the status": {[]string{turn, wait}, v1.PhaseCancelled, "Pending@0[] InProgress@1[] WaitingForEvents@2[] Cancelled@9[]"},
		"a handoff's source is left out": {[]string{turn, wait, `handoff {}`, turn, user}, v1.PhaseInProgress, "Pending@0[] InProgress@4[]"},
	} {
		t.Run(name, func(t *testing.T) {
			var history History
			for i, text := range tt.entries {
				entry := &pb.Entry{}
				if err := prototext.Unmarshal([]byte(text), entry); err != nil {
					t.Fatal(err)
				}
				entry.Time = timestamppb.New(time.Unix(int64(i+1), 0))
				history.Add(entry)
			}
			run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(0, 0)}}
			run.Status = v1.AgentRunStatus{Phase: tt.phase, Conditions: []metav1.Condition{{Type: v1.ConditionDone, LastTransitionTime: metav1.Unix(9, 0)}}}
			var got []string
			for _, span := range history.Spans(run) {
				got = append(got, fmt.Sprintf("%s@%d%v", span.Phase, span.Since.Unix(), span.Causes))
			}
			if diff := cmp.Diff(tt.want, strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTheAxisGrowsOnlyWhileARunIsNotDone(t *testing.T) {
	for want, phase := range map[string]v1.Phase{"25.00%": v1.PhaseWaitingForEvents, "100.00%": v1.PhaseSuccess} {
		spans := []Span{{Phase: v1.PhaseInProgress, Since: time.Unix(0, 0)}, {Phase: phase, Since: time.Unix(10, 0)}}
		var axis Axis
		axis.Cover(spans, time.Unix(40, 0))
		if got := axis.Bars(spans)[0].To; got != want {
			t.Errorf("before %s, the turn ends at %s, want %s", phase, got, want)
		}
	}
}

func TestAnAxisOfAnyLengthHasAFewTicks(t *testing.T) {
	for length := time.Millisecond; length < 50*365*24*time.Hour; length = length * 3 / 2 {
		axis := Axis{time.Unix(0, 0), time.Unix(0, 0).Add(length)}
		if ticks := axis.Ticks(); len(ticks) < 2 || len(ticks) > maxTicks {
			t.Errorf("%s has the ticks %v", length, ticks)
		}
	}
}

func TestALongPastIsDrawnFromWhereItIsKnown(t *testing.T) {
	at := func(second int64, entry *pb.Entry) *pb.Entry {
		entry.Time = timestamppb.New(time.Unix(second, 0))
		return entry
	}
	run, history := &v1.AgentRun{}, History{Partial: true}
	history.Add(at(5, &pb.Entry{Kind: &pb.Entry_ToolCall{}}))
	if got := history.Spans(run); len(got) != 1 || got[0].Phase != v1.PhaseInProgress || got[0].Since.Unix() != 5 {
		t.Errorf("a reading from mid-turn gives %v", got)
	}
	const maxSpans = 100
	history = History{MaxSpans: maxSpans}
	for second := range int64(5000) {
		history.Add(at(second, &pb.Entry{Kind: &pb.Entry_TurnStarted{}}))
	}
	if got := history.Spans(run); !history.Partial || len(got) != maxSpans || got[0].Since.Unix() != 5000-maxSpans {
		t.Errorf("5000 turns give %d spans from %v", len(got), got[0])
	}
}
