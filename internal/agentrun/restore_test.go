package agentrun_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// lose empties the cluster but not the store, and returns the runs that there were.
func (w *world) lose() []*run {
	w.settle()
	runs := w.all()
	clear(w.runs)
	return runs
}

func (w *world) metaFromBackup(old metav1.ObjectMeta) metav1.ObjectMeta {
	meta := w.newMeta(old.Name)
	meta.Labels, meta.Annotations = old.Labels, old.Annotations
	return meta
}

// recreate does to a run what a backup tool does: it keeps the name, labels, annotations and spec.
func (r *run) recreate() *run {
	r.AgentRun = &v1.AgentRun{ObjectMeta: r.w.metaFromBackup(r.ObjectMeta), Spec: r.Spec}
	clear(r.pods)
	r.w.runs[r.Name] = r
	r.w.react()
	return r
}

// restore loses and recreates every run and message.
func (w *world) restore() {
	w.together(func() {
		for _, r := range w.lose() {
			r.recreate()
		}
		for _, message := range w.messages {
			message.ObjectMeta, message.Status = w.metaFromBackup(message.ObjectMeta), v1.AgentMessageStatus{}
		}
	})
}

func TestARestoredRunKeepsItsPhaseAndTakesNoTurnAgain(t *testing.T) {
	for _, phase := range []v1.Phase{v1.PhasePending, v1.PhaseInProgress, v1.PhaseWaitingForEvents, v1.PhaseBlocked, v1.PhaseSuccess, v1.PhaseError, v1.PhaseCancelled} {
		t.Run(string(phase), func(t *testing.T) {
			w := newWorld(t)
			r := w.create("p").reach(phase)
			before, id := r.Status, r.UID
			for range 2 {
				r.events = nil
				w.restore()
				r.is(phase)
				equal(w, "the ID", agentrun.ID(r.AgentRun), id)
				equal(w, "the inputs", len(r.inputs), 1)
				equal(w, "the turn", r.Status.Turn.Number, 1)
				equal(w, "the result", r.Status.Result, before.Result)
				equal(w, "the deadline", r.Status.WatchdogDeadline, before.WatchdogDeadline)
				equal(w, "having a pod", len(r.pods) == 1, !phase.Done() && phase != v1.PhaseBlocked)
				equal(w, "the first Event", r.events[0], "Restored")
				equal(w, "telling of the phase again", slices.Contains(r.events, string(phase)), false)
			}
		})
	}
}

func TestARestore(t *testing.T) {
	rules{
		"delivers no message again, and those that were queued once": func(w *world) {
			r := w.working().wait()
			delivered := r.tell("first")
			refused, queued := r.approve("call", v1.Approve), r.signal("second")
			r.end(needsApproval)
			r.approve("call", v1.Approve)
			r.end(needsApproval)
			late := r.signal("third")
			w.restore()
			r.is(v1.PhaseBlocked)
			w.messageIs(delivered, v1.MessageDelivered, "")
			w.messageIs(queued, v1.MessageDelivered, "")
			w.messageIs(refused, v1.MessageRejected, v1.ReasonRejectedBeforeRestore)
			w.messageIs(late, v1.MessageQueued, v1.ReasonRunBlocked)
			r.approve("call", v1.Deny)
			r.inTurn(4, "user first", "message second", "approval", "message third", "approval")
		},
		"lets a parent wait for children that come back later": func(w *world) {
			r := w.working()
			a := r.spawn("a")
			r.waitForAll()
			w.lose()
			r.recreate()
			w.pass(5 * time.Minute)
			r.is(v1.PhaseWaitingForEvents)
			a.recreate().boot().finish("done")
			r.inTurn(2, "lifecycle p-a Success done")
		},
		"holds a child that comes back before its parent": func(w *world) {
			r := w.working()
			a := r.spawn("a")
			r.wait()
			w.lose()
			a.recreate()
			w.pass(5 * time.Minute)
			equal(w, "the child's pods", len(a.pods), 0)
			r.recreate()
			a.boot().finish("done")
			r.inTurn(2, "lifecycle p-a Success done")
		},
		"tells a parent of a child that does not come back in ten minutes": func(w *world) {
			r := w.working()
			r.spawn("a")
			r.wait()
			w.lose()
			r.recreate().boot()
			w.pass(10 * time.Minute)
			r.inTurn(2, "lifecycle p-a Deleted the run was deleted before it was done")
		},
		"repeats no ending of a child that comes back after that": func(w *world) {
			r := w.working()
			a := r.spawn("a").finish("done")
			r.wait().wait()
			w.lose()
			r.recreate().boot()
			w.pass(11 * time.Minute)
			a.recreate()
			equal(w, "the children", r.is(v1.PhaseWaitingForEvents).Status.ChildrenDone, "1/1")
		},
		"counts the time in between as no work": func(w *world) {
			r := w.working(limit(agentrun.MaxWorkingSeconds, 60))
			w.lose()
			backup := r.Status.Turn.Since.Time
			w.now = w.now.Add(24 * time.Hour)
			w.together(func() {
				facts := r.recreate().facts(nil)
				facts.Backup.SavedAt = backup
				r.commit(facts)
			})
			r.is(v1.PhaseInProgress)
		},
		"takes from the transcript what the saved status lacks": func(w *world) {
			r := w.working().wait()
			w.lose()
			w.together(func() {
				facts := r.recreate().facts(nil)
				facts.Backup.Entries = []*pb.Entry{
					{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: 2}}},
					{Kind: &pb.Entry_Input{Input: &pb.Input{Number: 2, Id: "m", Kind: pb.Input_KIND_USER, Text: "unsaved"}}},
				}
				r.commit(facts)
			})
			r.inTurn(2, "user unsaved").tell("new")
			r.boot().wait().inTurn(3, "user unsaved", "user new")
		},
		"holds a run without data, until it is told to run afresh": func(w *world) {
			r := w.working().finish("done")
			w.lose()
			clear(w.saved)
			r.inputs = nil
			r.recreate().is(v1.PhasePending, v1.ReasonDataNotFound)
			contains(w, "the message", r.Status.Message, "agentrun p agentrun.dev/id-")
			equal(w, "the inputs and pods", len(r.inputs)+len(r.pods), 0)
			r.Annotations = nil
			w.settle()
			r.boot().inTurn(1)
			equal(w, "the ID", agentrun.ID(r.AgentRun), r.UID)
		},
		"is not what a copy under another name gets": func(w *world) {
			r := w.working().finish("done")
			var other *run
			w.together(func() {
				other = w.create("other")
				other.Annotations = r.DeepCopy().Annotations
			})
			equal(w, "the ID", agentrun.ID(other.boot().inTurn(1).AgentRun), other.UID)
		},
		"cannot be set off in a living run by its annotation": func(w *world) {
			old := w.working().finish("secret")
			old.delete()
			r := w.working()
			r.Annotations = old.Annotations
			w.settle()
			equal(w, "the ID", agentrun.ID(r.inTurn(1).AgentRun), r.UID)
		},
	}.check(t)
}
