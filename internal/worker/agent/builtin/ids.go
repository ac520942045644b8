package builtin

import (
	"crypto/rand"

	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// makeIDsUnique replaces ids that a server left empty, repeated, or wrote in a way
// that another would refuse. Results, and the worker's idempotency, go by them.
// An id of the last kind means something to its server, which gets it back.
func makeIDsUnique(response *pb.ModelResponse, entries []*pb.Entry) {
	owners := map[string]*pb.ToolUse{}
	var unfit []*pb.ToolUse
	for _, block := range response.GetBlocks() {
		switch use := block.GetToolUse(); {
		case use == nil:
		case use.GetId() == "" || owners[use.GetId()] != nil:
			unfit = append(unfit, use)
		case use.GetId() != model.Name(use.GetId()):
			owners[use.GetId()], block.ProviderUseId = use, []byte(use.GetId())
			unfit = append(unfit, use)
		default:
			owners[use.GetId()] = use
		}
	}
	for _, entry := range entries {
		// Every earlier use has its result by now.
		if result := entry.GetToolResult(); result != nil && owners[result.GetCallId()] != nil {
			unfit = append(unfit, owners[result.GetCallId()])
		}
	}
	for _, use := range unfit {
		use.Id = rand.Text()[:model.ShortIDLength]
	}
}
