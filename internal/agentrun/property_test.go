package agentrun_test

import (
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestMain(m *testing.M) {
	// Fixed, unless the command line says otherwise.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return from[rapid.IntRange(0, len(from)-1).Draw(t, label)]
}

// In any order of events, the world's own checks hold after each write. Once the
// faults end, everything has arrived once and in order, and nothing is stuck.
func TestAnyOrderOfEventsLosesNothingAndLeavesNothingStuck(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		root := w.working(pick(t, "settings", limit(agentrun.MaxActiveChildren, 1), endsWithPod, limit(agentrun.MaxRestarts, 1),
			limit(agentrun.MaxTurns, 3), waits(v1.WaitSettings{HibernateAfterSeconds: new(int32(2))})))
		root.spawn("a")
		w.paused = true
		for range rapid.IntRange(20, 120).Draw(t, "steps") {
			r := w.runs[pick(t, "run", w.names()...)]
			pick(t, "actor", workerActs, workerActs, workerActs, managerActs, managerActs, userActs, clusterActs)(t, r)
		}
		w.heal()
		for _, r := range w.all() {
			r.hasEachInputOnce()
			r.hasItsMessagesInOrder()
			r.hasHeardEveryEnding()
			r.isNotStuck()
		}
	})
}

func (w *world) names() []string {
	var names []string
	for _, r := range w.all() {
		names = append(names, r.Name)
	}
	return names
}

func managerActs(t *rapid.T, r *run) {
	w := r.w
	switch pick(t, "manager", "run", "run", "run", "message", "all", "time", "downtime") {
	case "run":
		r.reconcile()
	case "message":
		if len(w.messages) > 0 {
			w.reconcileMessage(pick(t, "message", w.messages...))
		}
	case "all":
		w.settle()
	case "time":
		w.pass(pick(t, "duration", 300*time.Millisecond, 2*time.Second, 6*time.Second, 65*time.Second))
	case "downtime":
		w.now = w.now.Add(pick(t, "duration", 300*time.Millisecond, 5*time.Second, time.Minute))
		w.upSince = w.now
	}
}

func userActs(t *rapid.T, r *run) {
	switch pick(t, "user", "tell", "tell", "signal", "approve", "answer", "cancel", "adopt", "delete", "label", "label", "delete message") {
	case "tell":
		r.tell("x")
	case "signal":
		r.signal("x")
	case "approve":
		r.approve("call", v1.Approve)
	case "answer":
		r.answer("q", "x")
	case "label":
		r.ResourceVersion = r.w.nextVersion()
		if len(r.w.messages) > 0 {
			r.w.label(pick(t, "message", r.w.messages...))
		}
	case "delete message":
		if len(r.w.messages) > 0 {
			i := rapid.IntRange(0, len(r.w.messages)-1).Draw(t, "message")
			r.w.messages = slices.Delete(r.w.messages, i, i+1)
		}
	case "cancel":
		r.edit(cancels(pick(t, "scope", "", v1.CancelSelf, v1.CancelTree)))
	case "adopt":
		if r.w.runs["c"] == nil {
			r.w.apply("c", v1.AgentRunSpec{Parent: r.Name, Prompt: pick(t, "prompt", "go", "")}, r.owner())
		}
	case "delete":
		if r.Name != "p" {
			r.delete()
		}
	}
}

func clusterActs(t *rapid.T, r *run) {
	switch act := pick(t, "cluster", "crash", "drain", "store", "quota", "mend", "mend", "restore"); {
	case act == "crash" && r.pod() != nil:
		r.crash()
	case act == "drain" && r.pod() != nil:
		r.drain()
	case act == "store":
		r.w.storeFault = "full"
	case act == "quota":
		r.w.podRefusal = &agentrun.Fault{Reason: v1.ReasonQuotaExceeded, Message: "exceeded quota"}
	case act == "restore":
		r.w.restore()
	case act == "mend":
		r.w.storeFault, r.w.podRefusal = "", nil
	}
}

func workerActs(t *rapid.T, r *run) {
	if !r.worker().Serves(r.AgentRun) || r.pod().Finished {
		r.reconcile()
		return
	}
	var request *pb.ReportRequest
	switch r.mode() {
	case pb.RunState_MODE_SETUP:
		request = setupEnded()
	case pb.RunState_MODE_IDLE, pb.RunState_MODE_WAIT, pb.RunState_MODE_EXIT:
		request = leaving(pb.ReportRequest_Leaving_CAUSE_IDLE)
	case pb.RunState_MODE_HIBERNATE:
		request = leaving(pb.ReportRequest_Leaving_CAUSE_HIBERNATE)
	case pb.RunState_MODE_TURN:
		if request = agentActs(t, r); request == nil {
			return
		}
	}
	r.report(request)
	// The answer may be lost, so the report comes again.
	if !rapid.Bool().Draw(t, "repeat") {
		return
	}
	for r.reconcile() {
	}
	if writes := r.writes; r.worker().Serves(r.AgentRun) && r.Status.Execution.PodUID != "" {
		equal(r.w, "the writes after a repeated report", r.report(request).writes, writes)
	}
}

func agentActs(t *rapid.T, r *run) *pb.ReportRequest {
	turn := r.Status.Turn.Number
	switch pick(t, "agent", "end", "end", "end", "take", "read", "spawn", "send", "send") {
	case "end":
		soon := waited(&pb.WaitForEvents{IdleTimeoutSeconds: new(int64(10))})
		request := turnEnded(turn, pick(t, "outcome", soon, waited(allChildren), finished("done", true), stopped, failed, asked, needsApproval, opaqueYield))
		request.LeaveIfIdle = rapid.Bool().Draw(t, "leave")
		return request
	case "take":
		return turnTaken(turn)
	case "read":
		return &pb.ReportRequest{Progress: &pb.Progress{InputsThrough: int64(len(r.inputs))}}
	case "spawn":
		if len(r.w.runs) < 5 {
			r.trySpawn(pick(t, "name", "a", "b"))
		}
	case "send":
		// A refusal is the agent's to read.
		_, _ = r.trySend(pick(t, "to", r.w.names()...), "x")
	}
	return nil
}

// heal ends the faults, and has every agent finish each turn that it gets.
func (w *world) heal() {
	w.storeFault, w.podRefusal, w.paused = "", nil, false
	w.settle()
	for idle := 0; idle < 2; idle++ {
		for _, r := range w.all() {
			switch r.mode() {
			case pb.RunState_MODE_SETUP:
				r.boot()
			case pb.RunState_MODE_TURN:
				r.finish("done")
			case pb.RunState_MODE_HIBERNATE:
				r.hibernate()
			case pb.RunState_MODE_WAIT, pb.RunState_MODE_IDLE, pb.RunState_MODE_EXIT:
				continue
			}
			idle = -1
		}
		if idle >= 0 {
			for _, r := range w.all() {
				r.waitsForNoTimer()
			}
		}
		var next time.Time
		for _, r := range w.runs {
			if at := r.plan.RevisitAt; idle >= 0 && !at.IsZero() && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
		if !next.IsZero() {
			w.pass(next.Sub(w.now))
			idle = -1
		}
	}
}

// waitsForNoTimer is checked before time moves, since a watchdog would hide a stall.
func (r *run) waitsForNoTimer() {
	s := r.Status
	if s.Wait == nil {
		return
	}
	equal(r.w, "input pending in the wait of "+r.Name, s.Ledger.Inbox.Direct != nil || s.Ledger.Inbox.Event != nil, false)
	for _, message := range r.w.messages {
		equal(r.w, message.Name+" being queued in a wait", message.Status.RunUID == r.UID && !message.Status.Phase.Settled(), false)
	}
	outstanding := false
	for node := range r.node().Subtree() {
		restoring := slices.ContainsFunc(node.Run.Status.Children, func(child v1.Child) bool { return child.Restoring })
		outstanding = outstanding || restoring || node.Run != r.AgentRun && !agentrun.Finished(node.Run)
	}
	equal(r.w, r.Name+" waiting for all children with none at work", s.Wait.UntilAllChildren && !outstanding, false)
	equal(r.w, "a success pending in the wait of "+r.Name, s.Ledger.Inbox.Success != nil && !s.Wait.UntilAllChildren, false)
}

func (r *run) hasEachInputOnce() {
	ids := sets.New[string]()
	for i, input := range r.inputs {
		equal(r.w, "an input's number", input.GetNumber(), int64(i+1))
		ids.Insert(input.GetId())
	}
	equal(r.w, "the distinct inputs of "+r.Name, ids.Len(), len(r.inputs))
	equal(r.w, "the accepted inputs of "+r.Name, r.Status.Ledger.Inbox.Accepted, int64(len(r.inputs)))
}

// position is the number of the input with this id, or 0.
func (r *run) position(id string) int64 {
	return int64(1 + slices.IndexFunc(r.inputs, func(input *pb.Input) bool { return input.GetId() == id }))
}

// positionOf is the number of a message's input, or 0. Its annotation ends in the id that it has there.
func (r *run) positionOf(message *v1.AgentMessage) int64 {
	return r.position(path.Base(message.Annotations[v1.IDAnnotation]))
}

func (r *run) hasItsMessagesInOrder() {
	last := map[string]int64{}
	for _, message := range r.w.messages {
		if message.Status.RunUID != r.UID {
			continue
		}
		position, want := r.positionOf(message), v1.MessageQueued
		switch {
		case position == 0:
			equal(r.w, "being an approval or an answer, for a message that never arrived,", message.Spec.Approval != nil || message.Spec.Answers != "", true)
			want = v1.MessageRejected
		case position <= r.Status.Ledger.Inbox.Taken:
			want = v1.MessageDelivered
		}
		equal(r.w, "the phase of "+message.Name, message.Status.Phase, want)
		equal(r.w, "arriving out of order", position > 0 && position < last[message.Spec.From], false)
		last[message.Spec.From] = max(last[message.Spec.From], position)
	}
}

func (r *run) hasHeardEveryEnding() {
	for child := range r.w.WithParent(r.Name) {
		var last int64
		for _, ending := range r.w.runs[child.Name].endings {
			position := r.position(fmt.Sprintf("%s/%d", agentrun.ID(child), ending.Number))
			equal(r.w, fmt.Sprintf("hearing ending %d of %s in its place", ending.Number, child.Name), position > last, true)
			last = position
			for _, message := range r.w.messages {
				if sender, ok := r.w.senders[message]; ok && sender.id == agentrun.ID(child) && message.Status.RunUID == r.UID {
					equal(r.w, "a message coming before its sender's ending", r.positionOf(message) < position, sender.endings < int(ending.Number))
				}
			}
		}
		if child.Status.Notification != nil {
			equal(r.w, "the last that was heard of "+child.Name, r.inputs[last-1].GetPhase(), string(child.Status.Phase))
		}
	}
}

func (r *run) isNotStuck() {
	s := r.Status
	equal(r.w, fmt.Sprintf("%s being done or blocked (%s: %s)", r.Name, s.Phase, s.Message),
		s.Phase.Done() || s.Phase == v1.PhaseBlocked || strings.HasPrefix(s.Reason, "Parent"), true)
	awaitsApproval := s.BlockedAction != nil && s.BlockedAction.Kind == v1.BlockedOnApproval
	equal(r.w, "a user's message waiting in "+r.Name, s.Ledger.Inbox.Direct != nil && !awaitsApproval && s.Phase != v1.PhasePending, false)
	treeDone := true
	for node := range r.node().Subtree() {
		treeDone = treeDone && node.Run.Status.Phase.Done() && node.Run.Status.Reason != v1.ReasonYielded
	}
	equal(r.w, "TreeDone of "+r.Name, r.holds(v1.ConditionTreeDone), treeDone)
}
