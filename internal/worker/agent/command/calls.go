package command

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// calls runs the tool calls of one turn, one at a time.
type calls struct {
	turn agent.Turn
	// before puts the output so far ahead of a call in the transcript.
	before func()
	// earlier holds the results from before the turn lost its pod, by call id.
	earlier map[string]*pb.ToolOutput

	mu     sync.Mutex
	counts map[string]int
	// ending is that of the latest call that ends the turn.
	ending *pb.TurnEnded
}

func newCalls(turn agent.Turn, before func()) *calls {
	earlier := map[string]*pb.ToolOutput{}
	for _, entry := range slices.Backward(turn.Transcript()) {
		if entry.GetTurnStarted() != nil {
			break
		}
		if result := entry.GetToolResult(); result.GetOutput() != nil {
			earlier[result.GetCallId()] = result.GetOutput()
		}
	}
	return &calls{turn: turn, before: before, earlier: earlier, counts: map[string]int{}}
}

func (c *calls) run(ctx context.Context, request request) (*pb.ToolOutput, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := c.nextID(request)
	// The other tools act on the files or on the turn's ending, which began anew.
	outlivesPod := request.Tool == tools.SendMessage || request.Tool == tools.RunAgents
	if output, ok := c.earlier[id]; ok && outlivesPod {
		return output, nil
	}

	c.before()
	outcome, err := c.turn.Orchestrate(ctx, &pb.ToolUse{Id: id, Name: request.Tool, Arguments: string(request.Arguments)})
	if err != nil {
		return &pb.ToolOutput{Text: "the turn was stopped", IsError: true}, err
	}
	if outcome.Ending != nil {
		c.ending = outcome.Ending
	}
	return outcome.Output, nil
}

// nextID gives a restarted turn's calls the ids that they had before, even in
// another order, so that the gateway sends nothing twice.
func (c *calls) nextID(request request) string {
	digest := sha256.Sum256(slices.Concat([]byte(request.Tool), request.Arguments))
	stem := fmt.Sprintf("turn%d-%x", c.turn.Number(), digest[:12])
	c.counts[stem]++
	return fmt.Sprintf("%s-%d", stem, c.counts[stem])
}
