package transcript

import (
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// StopLabel says what had happened to a run, as in "the run was cancelled".
func StopLabel(stop *pb.Stop) string {
	if stop.GetPhase() == "Cancelled" {
		return "cancelled"
	}
	return "stopped (" + stop.GetReason() + ")"
}

// describeStop is the line before an input that came after a stop, or nothing.
func describeStop(stop *pb.Stop) string {
	if stop == nil {
		return ""
	}
	return "the run was " + StopLabel(stop) + " at " + stop.GetTime().AsTime().Format(time.RFC3339) + ", and this came afterwards:\n"
}
