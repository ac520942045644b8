package display

import (
	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// PhaseAfter is the phase that stands for a turn's ending in a run's past.
func PhaseAfter(ending *pb.TurnEnded) v1.Phase {
	switch {
	case ending.GetYielded() != nil:
		return v1.PhaseWaitingForEvents
	case ending.GetQuestion() != nil, ending.GetApprovalRequest() != nil, ending.GetOverBudget() != nil:
		return v1.PhaseBlocked
	case ending.GetFailure() != nil, ending.GetFinished() != nil && !ending.GetFinished().GetSuccess():
		return v1.PhaseError
	}
	return v1.PhaseSuccess
}
