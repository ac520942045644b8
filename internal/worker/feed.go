package worker

import (
	"context"
	"slices"
	"sync"

	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// feed holds what the gateway has said: the run's latest state, and the inputs
// that are not in the transcript yet.
type feed struct {
	log *podlog.Log
	// One of these is called as soon as a state says to exit, whatever the worker is at.
	exit, storeAndExit func()

	mu     sync.Mutex
	state  *pb.RunState
	inputs []*pb.Input
	// arrived is the number of the latest input, even if that has been taken.
	arrived int64
	// changed is closed and replaced whenever something arrives.
	changed chan struct{}
}

func newFeed(log *podlog.Log, exit, storeAndExit func()) *feed {
	return &feed{log: log, exit: exit, storeAndExit: storeAndExit, changed: make(chan struct{})}
}

// receive takes in inputs, and a state unless it is nil or stale.
func (f *feed) receive(state *pb.RunState, inputs ...*pb.Input) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, input := range inputs {
		f.inputs, f.arrived = append(f.inputs, input), input.GetNumber()
	}
	if state != nil && state.GetVersion() >= f.state.GetVersion() {
		if text := state.GetDescription(); text != "" && text != f.state.GetDescription() {
			f.log.Printf("status: %s", text)
		}
		f.state = state
	}
	if f.state.GetStoreFirst() {
		f.storeAndExit()
	} else if f.state.GetMode() == pb.RunState_MODE_EXIT {
		f.exit()
	}
	close(f.changed)
	f.changed = make(chan struct{})
}

// latest returns the run's state, and a channel that closes on the next news.
func (f *feed) latest() (*pb.RunState, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state, f.changed
}

// awaitState returns once the run's state is a wanted one.
func (f *feed) awaitState(ctx context.Context, wanted func(*pb.RunState) bool) error {
	for {
		state, changed := f.latest()
		if wanted(state) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitInput returns once the input with this number has arrived.
func (f *feed) awaitInput(ctx context.Context, number int64) error {
	return f.awaitState(ctx, func(*pb.RunState) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.arrived >= number
	})
}

// takeInputs removes inputs from the front while they are due, and returns them
// as entries.
func (f *feed) takeInputs(due func(*pb.Input) bool) []*pb.Entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	var entries []*pb.Entry
	for _, input := range f.inputs {
		if !due(input) {
			break
		}
		entries = append(entries, &pb.Entry{Kind: &pb.Entry_Input{Input: input}})
	}
	f.inputs = slices.Delete(f.inputs, 0, len(entries))
	return entries
}
