package worker

import (
	"context"
	"errors"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// overBudget stops an agent that may not call its model. It ends the turn, and is no fault.
type overBudget struct{ refusal *pb.TurnEnded_OverBudget }

func (o overBudget) Error() string { return o.refusal.GetMessage() }

// askBudget returns an overBudget unless the namespace's budgets, if it has any, allow one more model call.
func (w *worker) askBudget(ctx context.Context) error {
	if state, _ := w.feed.latest(); !state.GetBudgeted() {
		return nil
	}
	refusal, err := w.Gateway.AskBudget(ctx, w.journal.Summary().Usage)
	if refusal != nil {
		return overBudget{refusal}
	}
	return err
}

// endIfOverBudget turns an overBudget from an agent into its turn's ending.
func endIfOverBudget(ending *pb.TurnEnded, err error) (*pb.TurnEnded, error) {
	if over, ok := errors.AsType[overBudget](err); ok {
		return &pb.TurnEnded{Outcome: &pb.TurnEnded_OverBudget_{OverBudget: over.refusal}}, nil
	}
	return ending, err
}
