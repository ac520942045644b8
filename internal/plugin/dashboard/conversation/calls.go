package conversation

import (
	"cmp"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func callItem(use *pb.ToolUse) Item {
	request := transcript.ParseRequest(use.GetName(), use.GetArguments())
	return Item{Kind: Call, Title: cmp.Or(use.GetName(), "call"), Arguments: request.Arguments, Preview: display.Line(request.Gist())}
}

// noteUses keeps the latest answer's uses, since one that is never run gets a result and no call.
func (c *Conversation) noteUses(response *pb.ModelResponse) {
	c.uses, c.denied = map[string]*pb.ToolUse{}, false
	for _, block := range response.GetBlocks() {
		if use := block.GetToolUse(); use != nil {
			c.uses[use.GetId()] = use
		}
	}
}

func (c *Conversation) addCall(call *pb.ToolCall) {
	use := call.GetUse()
	item := callItem(use)
	if item.Open = true; call.GetWaitForEvents() != nil {
		item.Phase = v1.PhaseWaitingForEvents
	}
	if c.openCalls == nil {
		c.openCalls = map[string]*Item{}
	}
	c.openCalls[use.GetId()] = c.begin(item)
}

func (c *Conversation) addResult(result *pb.ToolResult) {
	output := result.GetOutput()
	item, known := c.openCalls[result.GetCallId()]
	if !known && output == nil {
		return
	}
	use := c.uses[result.GetCallId()]
	if !known && use != nil {
		item = c.begin(callItem(use))
	} else if !known {
		// The call lies before the entries that were read.
		item = c.begin(Item{Kind: Call, Title: "result", Preview: display.Line(output.GetText())})
	}
	delete(c.openCalls, result.GetCallId())
	c.touch(item).Open, item.Text = false, output.GetText()
	switch {
	case output.GetIsError() && c.denied:
		item.Phase, item.Outcome, c.denied = v1.PhaseCancelled, "denied", false
	case !known && use != nil:
		item.Phase, item.Outcome = v1.PhaseCancelled, "not run"
	case output.GetIsError():
		item.Phase, item.Outcome = v1.PhaseError, "failed"
	case result.GetCancel() != nil:
		item.Outcome, c.overtaken = "ended by new input", item
	case output == nil:
		item.Outcome = transcript.Render(c.last)
	}
}
