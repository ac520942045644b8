package command

import (
	"slices"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// unfinishedInputs returns the inputs of the turns just before the open one that were
// stopped, as by a cancel or a limit. A model has those in its history. A program has
// only its standard input, and may have been stopped before it read that.
func unfinishedInputs(entries []*pb.Entry) []*pb.Input {
	var inputs []*pb.Input
	inOpenTurn := true
	for _, entry := range slices.Backward(entries) {
		if entry.GetTurnEnded() != nil || entry.GetHandoff() != nil {
			break
		}
		if input := entry.GetInput(); input != nil && !inOpenTurn && input.GetKind() != pb.Input_KIND_TIMEOUT {
			inputs = append(inputs, input)
		}
		inOpenTurn = inOpenTurn && entry.GetTurnStarted() == nil
	}
	slices.Reverse(inputs)
	return inputs
}
