package agentrun

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// currentStop returns the cancel, limit or lost worker that has ended the run, or nil. Only
// workers write the transcript, and none was there to record it, so the next input carries it.
func currentStop(s *v1.AgentRunStatus) *pb.Stop {
	stopped := s.Phase == v1.PhaseCancelled || s.Reason == v1.ReasonLimitReached || s.Reason == v1.ReasonWorkerLost
	if !stopped || s.Notification == nil {
		return nil
	}
	return &pb.Stop{Phase: string(s.Phase), Reason: s.Reason, Time: timestamppb.New(s.Notification.Time.Time)}
}
