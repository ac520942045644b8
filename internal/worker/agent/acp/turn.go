package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// turn is the agent at work on one turn.
type turn struct {
	*Agent
	worker agent.Turn

	// ending is that of the latest call that ends the turn.
	ending *pb.TurnEnded
	// untold is what the agent must read before it asks its model again.
	untold string
	// granted is the text of an approved call that the agent has to make anew.
	granted string
	// prompted says that the session holds this turn.
	prompted bool

	// text is what the agent is saying, and said is what it last said.
	text  strings.Builder
	said  string
	draft *draft.Draft
}

func (t *turn) run(ctx context.Context) (*pb.TurnEnded, error) {
	if t.running != nil && t.running.held != nil {
		return t.goOnFromApproval(ctx)
	}
	if err := t.updateTools(ctx); err != nil {
		return nil, err
	}
	if err := t.applyApproval(ctx); err != nil || t.ending != nil {
		return t.ending, err
	}
	if t.running != nil && t.running.exitedAtRest() {
		t.stop()
	}
	if t.running == nil {
		if err := t.start(ctx); err != nil {
			return nil, err
		}
	}
	t.untold = t.opening()
	return t.converse(ctx)
}

// converse follows the agent's prompts until it has been told everything.
func (t *turn) converse(ctx context.Context) (*pb.TurnEnded, error) {
	t.prompted = true
	for {
		if !t.running.prompt.IsValid() {
			t.sendPrompt()
		}
		ending, err := t.follow(ctx)
		if err != nil || t.untold == "" || t.ending != nil || ending.GetApprovalRequest() != nil {
			return ending, err
		}
	}
}

// conclude records what is left of the turn. It keeps the agent's process only
// if that is known to be well.
func (t *turn) conclude(ending *pb.TurnEnded, err error) (*pb.TurnEnded, error) {
	t.recordText()
	var process *link.Link
	if r := t.running; r != nil {
		process = r.link
		if r.held == nil || err != nil {
			t.closeCalls()
		}
		if err != nil || r.held == nil && r.prompt.IsValid() {
			// What an agent keeps of such a turn is unknown, so the next one repeats it as context.
			t.prompted = false
			t.cancelPrompt()
			t.stop()
		} else if !r.noiseNoted && process.Noise() != "" {
			r.noiseNoted = true
			t.notice("the agent's standard output held text that is not ACP, which was passed over:\n%s", process.Noise())
		}
	}
	t.recordUsage()
	if t.prompted {
		t.session.Entries, t.unsaved = int64(len(t.worker.Transcript())), true
	}
	if failure, ok := errors.AsType[*fault](err); ok {
		return failure.ending(process), nil
	}
	return ending, err
}

func (t *turn) notice(format string, args ...any) {
	t.worker.Record(transcript.Notice(fmt.Sprintf(format, args...)))
}

func (t *turn) recordUsage() {
	if t.proxy == nil {
		return
	}
	if usage := t.proxy.TakeUsage(); usage != nil {
		t.worker.Record(&pb.Entry{Kind: &pb.Entry_Usage{Usage: usage}})
	}
}

// exitedAtRest drops what the agent has said since its last turn.
func (r *running) exitedAtRest() bool {
	for {
		select {
		case message, open := <-r.link.Messages:
			if !open {
				return true
			}
			r.passOver(message)
		default:
			return false
		}
	}
}
