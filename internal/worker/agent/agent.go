// Package agent is the seam between the worker and the agents that it runs.
package agent

import (
	"context"
	"fmt"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Agent does the work of a run, one turn at a time.
type Agent interface {
	// RunTurn works until the turn ends, and says how. The worker numbers and
	// records the ending. An agent's own failure is an ending too: an error means
	// only that ctx ended or that a method of turn failed.
	RunTurn(ctx context.Context, turn Turn) (*pb.TurnEnded, error)
	// Close stops what the agent keeps running between turns.
	Close() error
}

// Resident is an Agent with a process and a session of its own, which outlast a
// turn. It takes inputs only as a turn begins.
type Resident interface {
	Agent
	// HoldsRequest reports whether its process waits for a user's approval.
	HoldsRequest() bool
	// Suspend stops its process until the next turn.
	Suspend()
	// Save stores its session, and returns nil if there is nothing new to record.
	Save(ctx context.Context) (*pb.SessionCheckpoint, error)
}

// Turn is what the worker offers an agent during one turn.
type Turn interface {
	// Number counts the run's turns from 1.
	Number() int32
	// Transcript is the whole conversation, read-only. It holds this turn's
	// inputs, and a result for every ToolCall that was open before it. Of what a
	// Compaction replaces, only prompts, handoffs and sessions are not empty.
	Transcript() []*pb.Entry
	// Inputs are this turn's inputs so far.
	Inputs() []*pb.Input
	// BeforeModelCall adds to the transcript the inputs that have arrived since,
	// except for a Resident, and fails if the run may not call its model again.
	BeforeModelCall(ctx context.Context) error
	// Record masks entries and adds them to the transcript. They are stored in
	// the background, in order.
	Record(entries ...*pb.Entry)
	// Flush returns once all that was recorded is stored.
	Flush(ctx context.Context) error
	// RecordWithFiles is Record, in one segment with a checkpoint of the files.
	RecordWithFiles(ctx context.Context, entries ...*pb.Entry) error
	// Orchestrate runs one of the orchestration tools. It records the ToolCall,
	// and the ToolResult unless the call stays open.
	Orchestrate(ctx context.Context, use *pb.ToolUse) (Outcome, error)
	// SetActivity says what the agent is at. It reaches the run's status if it
	// lasts. Empty clears it.
	SetActivity(text string)
}

// Outcome is what an orchestration tool gave.
type Outcome struct {
	// Output is for the agent to read. Bad arguments and refusals are errors here.
	Output *pb.ToolOutput
	// Ending is set if the call ends the turn. RunTurn should return it.
	Ending *pb.TurnEnded
}

// Stopped returns the ending of a turn in which the agent said its last word, and called nothing.
func Stopped(text string) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{Text: text}}}
}

// Failed returns the ending of a turn that the agent failed in.
func Failed(reason, format string, args ...any) *pb.TurnEnded {
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Failure{Failure: &pb.Failure{Reason: reason, Message: message}}}
}
