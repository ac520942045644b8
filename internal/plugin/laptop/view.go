package laptop

import pb "agentrun.dev/agentrun/proto/agentrun/v1"

// View is where a session stands.
type View struct {
	// Entries only ever grow, and must not be changed.
	Entries []*pb.Entry
	// HasExchange is set once there is something to hand off.
	HasExchange bool
	Working     bool
	// Activity and Draft are what a working agent is at, and is writing.
	Activity string
	Draft    *pb.Draft
	// Approval is the call that waits for the user's decision, if one does.
	Approval *pb.TurnEnded_ApprovalRequest
}
