// Package timeline works out a run's past phases from its transcript, and lays them on an axis.
package timeline

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Watchdog is the cause of a turn that no event began.
const Watchdog = "the watchdog"

// Span is a phase, which lasts until the next span begins.
type Span struct {
	Phase v1.Phase
	Since time.Time
	// Causes name what ended it. Children's successes come last, since a wait may have held them back.
	Causes []string

	successes int
}

// History takes a transcript's entries in order. Its zero value is empty.
type History struct {
	// Partial is set if the start is missing: entries were skipped, or spans dropped.
	Partial bool
	// MaxSpans, unless zero, is how many phases are kept.
	MaxSpans int

	spans []Span
	// opening is set while the entries are those that a turn begins with.
	opening bool
}

// Add takes in the next entry.
func (h *History) Add(entry *pb.Entry) {
	at := entry.GetTime().AsTime()
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_Handoff:
		// What came before is another run's.
		*h = History{MaxSpans: h.MaxSpans}
	case *pb.Entry_TurnStarted:
		h.opening = true
		h.begin(v1.PhaseInProgress, at)
	case *pb.Entry_ToolResult:
		if kind.ToolResult.GetWaitForEvents() != nil {
			h.addCause(Watchdog, false)
		}
	case *pb.Entry_Input:
		h.addStop(kind.Input.GetAfterStop())
		if kind.Input.GetKind() == pb.Input_KIND_TIMEOUT {
			h.addCause(Watchdog, false)
		} else {
			h.addCause(transcript.InputLabel(kind.Input), kind.Input.GetPhase() == string(v1.PhaseSuccess))
		}
	case *pb.Entry_TurnEnded:
		h.opening = false
		h.begin(display.PhaseAfter(kind.TurnEnded), at)
	case *pb.Entry_ModelResponse, *pb.Entry_ToolCall, *pb.Entry_AgentOutput:
		if h.opening = false; h.Partial && len(h.spans) == 0 {
			h.begin(v1.PhaseInProgress, at)
		}
	default:
		h.opening = false
	}
}

func (h *History) begin(phase v1.Phase, at time.Time) {
	if h.spans = append(h.spans, Span{Phase: phase, Since: at}); h.MaxSpans > 0 && len(h.spans) > h.MaxSpans {
		h.spans, h.Partial = h.spans[1:], true
	}
}

// addStop puts a stop before the turn that is opening. What began that turn ended the stop, and not the phase before it.
func (h *History) addStop(stop *pb.Stop) {
	if stop == nil || !h.opening {
		return
	}
	turn, span := len(h.spans)-1, Span{Phase: v1.Phase(stop.GetPhase()), Since: stop.GetTime().AsTime()}
	if turn > 0 {
		before := &h.spans[turn-1]
		if before.Phase == span.Phase {
			return
		}
		span.Causes, span.successes, before.Causes, before.successes = before.Causes, before.successes, nil, 0
	}
	h.spans = slices.Insert(h.spans, turn, span)
}

func (h *History) addCause(cause string, success bool) {
	if !h.opening || len(h.spans) < 2 {
		return
	}
	switch ended := &h.spans[len(h.spans)-2]; {
	case slices.Contains(ended.Causes, cause):
	case success:
		ended.Causes, ended.successes = append(ended.Causes, cause), ended.successes+1
	default:
		ended.Causes = slices.Insert(ended.Causes, len(ended.Causes)-ended.successes, cause)
	}
}

// Spans returns a run's phases from its creation on, unless they are Partial, never going back in time.
// An ending that no worker recorded, such as a cancel, is taken from its status.
func (h *History) Spans(run *v1.AgentRun) []Span {
	spans := append([]Span{{Phase: v1.PhasePending, Since: run.CreationTimestamp.Time}}, h.spans...)
	if h.Partial && len(h.spans) > 0 {
		spans = spans[1:]
	}
	if phase := display.Phase(run); phase.Done() && phase != spans[len(spans)-1].Phase && run.Status.Reason != v1.ReasonYielded {
		spans = append(spans, Span{Phase: phase, Since: endTime(run)})
	}
	for i := 1; i < len(spans); i++ {
		if spans[i].Since.Before(spans[i-1].Since) {
			spans[i].Since = spans[i-1].Since
		}
	}
	return spans
}

func endTime(run *v1.AgentRun) time.Time {
	if done := meta.FindStatusCondition(run.Status.Conditions, v1.ConditionDone); done != nil {
		return done.LastTransitionTime.Time
	}
	return time.Time{}
}
