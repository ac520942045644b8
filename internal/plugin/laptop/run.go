//go:build unix

package laptop

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// run is what an AgentRun's status and store are in a cluster. Without waits,
// children or pods, its only rule is that input begins a turn if none is open.
type run struct {
	options Options

	mu       sync.Mutex
	segments []*pb.Segment
	entries  []*pb.Entry
	summary  transcript.Summary
	inputs   []*pb.Input

	execution int32
	// attended is set while an execution counts.
	attended bool
	turn     struct {
		number        int32
		inputsThrough int64
		open          bool
	}
	activity string
	draft    *pb.Draft

	version int64
	// changed is closed and replaced with each version.
	changed chan struct{}
}

func newRun(options Options) *run { return &run{options: options, changed: make(chan struct{})} }

// change applies an edit, and tells whoever watches.
func (r *run) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.version++
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *run) view() (View, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := View{Entries: slices.Clip(r.entries), HasExchange: len(r.inputs) > 0, Working: r.turn.open, Activity: r.activity, Draft: r.draft}
	if !r.turn.open {
		view.Approval = r.summary.Ending.GetApprovalRequest()
	}
	return view, r.changed
}

func (r *run) accept(input *pb.Input) {
	r.change(func() {
		input.Number = int64(len(r.inputs)) + 1
		if input.Id = fmt.Sprint("input-", input.Number); input.Number == 1 {
			input.Kind = pb.Input_KIND_PROMPT
		}
		if r.inputs = append(r.inputs, input); !r.turn.open {
			r.beginTurn()
		}
	})
}

func (r *run) beginTurn() {
	r.turn.number, r.turn.inputsThrough, r.turn.open = r.turn.number+1, int64(len(r.inputs)), true
}

// endTurn goes straight on with input that came too late for the turn, unless an approval is due first.
func (r *run) endTurn() {
	r.turn.open, r.activity = false, ""
	if r.summary.InputsThrough < int64(len(r.inputs)) && r.summary.Ending.GetApprovalRequest() == nil {
		r.beginTurn()
	}
}

func (r *run) beginExecution() { r.change(func() { r.execution, r.attended = r.execution+1, true }) }

func (r *run) dismiss() { r.change(func() { r.attended = false }) }

func (r *run) isAttended() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attended
}

// abandonTurn ends the open turn in place of a worker that was stopped, or has failed.
func (r *run) abandonTurn(failure error) {
	r.change(func() {
		if r.attended = false; !r.turn.open {
			return
		}
		entries := r.unrecorded()
		for _, call := range r.summary.OpenCalls {
			entries = append(entries, transcript.Close(call, false))
		}
		ending := &pb.TurnEnded{Number: r.turn.number, Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{}}}
		if failure != nil {
			ending.Outcome = &pb.TurnEnded_Failure{Failure: &pb.Failure{Reason: "WorkerFailed", Message: failure.Error()}}
		}
		segment := &pb.Segment{Entries: append(entries, &pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})}
		for _, entry := range segment.Entries {
			entry.Time = timestamppb.Now()
		}
		// The user must see the ending, even if the cause is that nothing can be stored.
		_ = r.options.Record(segment.Entries)
		r.add(segment)
		r.endTurn()
	})
}

func (r *run) add(segment *pb.Segment) {
	r.segments, r.entries = append(r.segments, segment), append(r.entries, segment.GetEntries()...)
	for _, entry := range segment.GetEntries() {
		r.summary.Add(entry)
	}
}

// conversation includes what the user has said and the worker has not recorded yet.
func (r *run) conversation() []*pb.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.entries, r.unrecorded())
}

func (r *run) unrecorded() []*pb.Entry {
	var entries []*pb.Entry
	if r.summary.Turn < r.turn.number {
		entries = append(entries, &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: r.turn.number}}})
	}
	for _, input := range r.inputs[r.summary.InputsThrough:] {
		entries = append(entries, &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_Input{Input: input}})
	}
	return entries
}

func (r *run) state() *pb.RunState {
	state := &pb.RunState{Version: r.version, Mode: pb.RunState_MODE_IDLE, Turn: r.turn.number, TurnInputsThrough: r.turn.inputsThrough}
	if !r.attended {
		state.Mode = pb.RunState_MODE_EXIT
	} else if r.turn.open {
		state.Mode = pb.RunState_MODE_TURN
	}
	return state
}
