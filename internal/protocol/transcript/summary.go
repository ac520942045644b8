package transcript

import (
	"slices"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Totals are what a run's status takes from its transcript.
type Totals struct {
	// InputsThrough is the number of the last input.
	InputsThrough int64
	// Usage is nil until a model has been called.
	Usage *pb.Usage
	// Checkpoint is the id of the latest one.
	Checkpoint string
}

// Add counts the next entry.
func (t *Totals) Add(entry *pb.Entry) {
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_Input:
		t.InputsThrough = max(t.InputsThrough, kind.Input.GetNumber())
	case *pb.Entry_ModelResponse:
		t.Usage = addUsage(t.Usage, kind.ModelResponse.GetUsage())
	case *pb.Entry_Compaction:
		t.Usage = addUsage(t.Usage, kind.Compaction.GetUsage())
	case *pb.Entry_Usage:
		t.Usage = addUsage(t.Usage, kind.Usage)
	case *pb.Entry_Checkpoint:
		t.Checkpoint = kind.Checkpoint.GetId()
	case *pb.Entry_Handoff:
		*t = Totals{}
	}
}

// addUsage changes neither operand, so copies of Totals stay as they were.
func addUsage(a, b *pb.Usage) *pb.Usage {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return &pb.Usage{
		ModelCalls:       a.ModelCalls + b.ModelCalls,
		InputTokens:      addReported(a.InputTokens, b.InputTokens),
		OutputTokens:     addReported(a.OutputTokens, b.OutputTokens),
		CacheReadTokens:  addReported(a.CacheReadTokens, b.CacheReadTokens),
		CacheWriteTokens: addReported(a.CacheWriteTokens, b.CacheWriteTokens),
	}
}

func addReported(a, b *int64) *int64 {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return new(*a + *b)
}

// Summary is where a conversation stands. A copy is not changed by later entries.
type Summary struct {
	Totals
	// Turn is the number of the latest turn that started, or zero.
	Turn int32
	// Inputs are that turn's.
	Inputs []*pb.Input
	// Ending is that turn's, or nil if it has not ended.
	Ending *pb.TurnEnded
	// OpenCalls have no result yet.
	OpenCalls []*pb.ToolCall
	// Handoff is the latest one. The other fields count only what came after it.
	Handoff *pb.Handoff
}

// MidTurn reports whether a turn has started and not ended.
func (s Summary) MidTurn() bool { return s.Turn > 0 && s.Ending == nil }

// Add takes in the next entry.
func (s *Summary) Add(entry *pb.Entry) {
	s.Totals.Add(entry)
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_Handoff:
		*s = Summary{Handoff: kind.Handoff}
	case *pb.Entry_TurnStarted:
		s.Turn, s.Inputs, s.Ending = kind.TurnStarted.GetNumber(), nil, nil
	case *pb.Entry_Input:
		s.Inputs = append(s.Inputs, kind.Input)
	case *pb.Entry_TurnEnded:
		s.Ending = kind.TurnEnded
	case *pb.Entry_ToolCall:
		s.OpenCalls = append(s.OpenCalls, kind.ToolCall)
	case *pb.Entry_ToolResult:
		s.OpenCalls = slices.DeleteFunc(slices.Clone(s.OpenCalls), func(call *pb.ToolCall) bool {
			return call.GetUse().GetId() == kind.ToolResult.GetCallId()
		})
	}
}
