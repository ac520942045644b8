//go:build unix

package laptop

import (
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// run is the API server and the store of one AgentRun. The operator's own rules decide on its turns.
// To them the session is one execution, whose workers come and go unseen.
type run struct {
	options Options

	mu       sync.Mutex
	segments []*pb.Segment
	entries  []*pb.Entry
	summary  transcript.Summary
	inputs   []*pb.Input

	object *v1.AgentRun

	// workers counts those that were started, and attended is set while the latest counts.
	workers  int32
	attended bool
	draft    *pb.Draft

	version int64
	// changed is closed and replaced with each version.
	changed chan struct{}
}

func newRun(options Options) *run {
	object := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: runName, UID: runName, CreationTimestamp: metav1.Now()}}
	// The rules ask only that there is a model. The user, who is watching, is the limit.
	object.Spec.Model = &v1.Model{Provider: v1.ProviderAnthropic, Name: options.Model.GetName()}
	object.Spec.Limits = &v1.Limits{MaxTurns: new(int64(math.MaxInt64)), MaxWorkingSeconds: new(int64(math.MaxInt64))}
	return &run{options: options, object: object, changed: make(chan struct{})}
}

const runName = "local"

// decide puts a worker's report or a user's messages through the rules.
func (r *run) decide(report agentrun.Report, messages ...*v1.AgentMessage) {
	now := time.Now()
	facts := agentrun.Facts{Node: &agentrun.Node{Run: r.object, Messages: messages}, MessagesAreLive: true, Report: report, UpSince: now}
	if r.object.Status.Execution != nil {
		facts.Pod = &agentrun.Pod{UID: runName}
	}
	plan := agentrun.Decide(facts, now)
	r.object.Status, r.inputs = plan.Status, append(r.inputs, plan.Inputs...)
}

// accept takes the user's first words for the prompt, and later ones for messages.
func (r *run) accept(said v1.AgentMessageSpec) {
	r.change(func() {
		if len(r.inputs) == 0 {
			r.object.Spec.Prompt = said.Text
			r.decide(nil)
			return
		}
		id := strconv.FormatInt(r.version, 10)
		r.decide(nil, &v1.AgentMessage{
			ObjectMeta: metav1.ObjectMeta{Name: id, UID: types.UID(id), ResourceVersion: id, CreationTimestamp: metav1.Now()},
			Spec:       said, Status: v1.AgentMessageStatus{RunUID: runName},
		})
	})
}

// report passes on what bears on turns. A worker's failure reaches abandonTurn, and its usage counts toward no limit.
func (r *run) report(request *pb.ReportRequest) {
	passed := &pb.ReportRequest{Progress: &pb.Progress{InputsThrough: r.summary.InputsThrough, Activity: request.GetProgress().GetActivity()}}
	if request.GetFailure() == nil && request.GetLeaving() == nil {
		passed.Event = request.GetEvent()
	}
	r.decide(agentrun.WorkerReport{ReportRequest: passed})
}

// openTurn returns nil if the agent has nothing to do.
func (r *run) openTurn() *v1.Turn {
	if turn := r.object.Status.Turn; turn != nil && turn.State != v1.TurnEnded {
		return turn
	}
	return nil
}

func (r *run) beginExecution() { r.change(func() { r.workers, r.attended = r.workers+1, true }) }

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
	view := View{Entries: slices.Clip(r.entries), HasExchange: len(r.inputs) > 0, Working: r.openTurn() != nil, Activity: r.object.Status.Activity, Draft: r.draft}
	if !view.Working {
		view.Approval = r.summary.Ending.GetApprovalRequest()
	}
	return view, r.changed
}

func (r *run) dismiss() { r.change(func() { r.attended = false }) }

func (r *run) isAttended() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attended
}

// abandonTurn ends the open turn in place of a worker that was stopped, or has failed.
func (r *run) abandonTurn(failure error) {
	r.change(func() {
		turn := r.openTurn()
		if r.attended = false; turn == nil {
			return
		}
		entries := r.unrecorded()
		for _, call := range r.summary.OpenCalls {
			entries = append(entries, transcript.Close(call, false))
		}
		ending := &pb.TurnEnded{Number: turn.Number, Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{}}}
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
		// The worker may not have got as far as to take the turn up.
		r.report(&pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}})
		r.report(&pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: ending}})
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
	if turn := r.openTurn(); turn != nil && r.summary.Turn < turn.Number {
		entries = append(entries, &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: turn.Number}}})
	}
	for _, input := range r.inputs[r.summary.InputsThrough:] {
		entries = append(entries, &pb.Entry{Time: timestamppb.Now(), Kind: &pb.Entry_Input{Input: input}})
	}
	return entries
}

func (r *run) state() *pb.RunState {
	state := agentrun.Worker{RunUID: runName, PodName: r.object.Status.Execution.PodName, PodUID: runName}.State(r.object)
	if state.Version = r.version; !r.attended {
		state.Mode = pb.RunState_MODE_EXIT
	}
	return state
}
