package conversation

import (
	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func inputItem(input *pb.Input) Item {
	item := Item{Kind: Event, Title: transcript.InputLabel(input), Text: input.GetText(), From: input.GetFrom(), Phase: v1.Phase(input.GetPhase())}
	switch input.GetKind() {
	case pb.Input_KIND_PROMPT, pb.Input_KIND_USER, pb.Input_KIND_APPROVAL:
		item.Kind = User
	case pb.Input_KIND_MESSAGE, pb.Input_KIND_LIFECYCLE, pb.Input_KIND_TIMEOUT:
	}
	return item
}

// addStop shows a cancel or the like, which the transcript learns of only when the run is brought back.
func (c *Conversation) addStop(stop *pb.Stop) {
	if stop == nil || stop.GetTime().AsTime().Equal(c.stoppedAt) {
		return
	}
	c.stoppedAt = stop.GetTime().AsTime()
	item := c.begin(Item{Kind: Stop, Phase: v1.Phase(stop.GetPhase()), Title: "The run was " + transcript.StopLabel(stop)})
	item.ID, item.Time = item.ID+"-stop", c.stoppedAt
	if c.overtaken != nil {
		c.touch(c.overtaken).Outcome = transcript.StopLabel(stop)
	}
}

// endingItem leaves out a wait, which its call shows, and a stop, which repeats the agent's last words.
func endingItem(ending *pb.TurnEnded) (item Item, shown bool) {
	item = Item{Kind: Ending, Phase: display.PhaseAfter(ending)}
	switch outcome := ending.GetOutcome().(type) {
	case *pb.TurnEnded_Finished_:
		item.Title, item.Text = "Finished the task", outcome.Finished.GetSummary()
		if !outcome.Finished.GetSuccess() {
			item.Title = "Could not finish the task"
		}
	case *pb.TurnEnded_Question_:
		item.Title, item.Text = "Asked a question", outcome.Question.GetText()
	case *pb.TurnEnded_ApprovalRequest_:
		request := transcript.ParseApproval(outcome.ApprovalRequest.GetText())
		item.Title, item.Arguments = "Asked for approval of "+request.Tool, request.Arguments
	case *pb.TurnEnded_OverBudget_:
		item.Title, item.Text = "Held by a budget", outcome.OverBudget.GetMessage()
	case *pb.TurnEnded_Failure:
		item.Title, item.Preview = "Failed: "+outcome.Failure.GetReason(), outcome.Failure.GetMessage()
	}
	return item, item.Title != ""
}
