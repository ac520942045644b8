package transcript

import (
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Summarise returns where a whole transcript stands.
func Summarise(entries []*pb.Entry) Summary {
	var summary Summary
	for _, entry := range entries {
		summary.Add(entry)
	}
	return summary
}

// HasExchange reports whether the agent has been given anything to answer, here
// or before a handoff.
func (s Summary) HasExchange() bool { return s.InputsThrough > 0 || s.Handoff != nil }

// Active reports whether the conversation is mid-turn or blocked. A wait is neither.
func (s Summary) Active() bool {
	return s.MidTurn() || s.Ending.GetQuestion() != nil || s.Ending.GetApprovalRequest() != nil
}

// HandOver returns the entries that end the copy of a conversation: a Cancel for
// each open call, so that no wait is inherited, and then the handoff.
func (s Summary) HandOver(handoff *pb.Handoff) []*pb.Entry {
	var entries []*pb.Entry
	for _, call := range s.OpenCalls {
		entries = append(entries, resultEntry(&pb.ToolResult{CallId: call.GetUse().GetId(), Variant: &pb.ToolResult_Cancel{Cancel: &pb.Cancel{}}}))
	}
	return append(entries, &pb.Entry{Kind: &pb.Entry_Handoff{Handoff: handoff}})
}
