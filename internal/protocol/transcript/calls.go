package transcript

import (
	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Call returns the entry that records a tool call.
func Call(call *pb.ToolCall) *pb.Entry {
	return &pb.Entry{Kind: &pb.Entry_ToolCall{ToolCall: call}}
}

// Notice returns the entry that records a remark of the worker's.
func Notice(text string) *pb.Entry {
	return &pb.Entry{Kind: &pb.Entry_Notice{Notice: &pb.Notice{Text: text}}}
}

// FunctionCall returns the call of an ordinary tool.
func FunctionCall(use *pb.ToolUse) *pb.ToolCall {
	return &pb.ToolCall{Use: use, Variant: &pb.ToolCall_Function{Function: &pb.FunctionCall{}}}
}

// Output returns the entry that closes a call with what its tool returned.
func Output(callID string, output *pb.ToolOutput) *pb.Entry {
	return resultEntry(&pb.ToolResult{CallId: callID, Variant: &pb.ToolResult_Output{Output: output}})
}

// Close returns the entry that closes a call which is still open when the agent
// goes on. timedOut says that the watchdog is why it goes on.
func Close(call *pb.ToolCall, timedOut bool) *pb.Entry {
	result := &pb.ToolResult{CallId: call.GetUse().GetId()}
	switch {
	case call.GetWaitForEvents() != nil && timedOut:
		result.Variant = &pb.ToolResult_WaitForEvents{WaitForEvents: &pb.WaitForEventsResult{}}
	case AwaitsInput(call):
		result.Variant = &pb.ToolResult_Cancel{Cancel: &pb.Cancel{}}
	default:
		result.Variant = &pb.ToolResult_Interrupted{Interrupted: &pb.Interrupted{}}
	}
	return resultEntry(result)
}

// AwaitsInput reports whether a call is meant to stay open until the next turn.
// Opaque and unknown variants are taken to be, since no worker ran them.
func AwaitsInput(call *pb.ToolCall) bool {
	return call.GetFunction() == nil || call.GetUse().GetName() == tools.AskUser
}

func resultEntry(result *pb.ToolResult) *pb.Entry {
	return &pb.Entry{Kind: &pb.Entry_ToolResult{ToolResult: result}}
}
