package agentrun_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// label edits a message's metadata, as a policy engine would.
func (w *world) label(message *v1.AgentMessage) {
	message.Labels, message.ResourceVersion = map[string]string{"seen": "yes"}, w.nextVersion()
	message.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "creator"}, {Manager: "labeller"}}
	w.react()
}

func (r *run) answer(id, text string) *v1.AgentMessage {
	return r.w.post(v1.AgentMessageSpec{Run: r.Name, Kind: v1.MessageUserInput, Answers: id, Text: text})
}

// asReleased rewrites a run's receipts as the cursor that the first release kept.
func (r *run) asReleased(last *v1.AgentMessage, refusals ...v1.Refusal) {
	r.AgentRun = r.DeepCopy()
	inbox := &r.Status.Ledger.Inbox
	inbox.Receipts, inbox.MessagesThrough, inbox.LastMessage, inbox.Refusals = nil, agentrun.MessageOrder(last), inbox.Accepted, refusals
}

func TestAMessageIsReadOnce(t *testing.T) {
	rules{
		"though it is labelled before it has a status": func(w *world) {
			r := w.working().end(needsApproval)
			var approval *v1.AgentMessage
			w.together(func() {
				approval = r.approve("call", v1.Approve)
				r.reconcile()
				w.label(approval)
			})
			r.inTurn(2, "approval").end(asked).is(v1.PhaseBlocked)
			w.messageIs(approval, v1.MessageDelivered, "")
		},
		"though more come at once than status has room for": func(w *world) {
			r := w.working()
			w.together(func() {
				for range 2*v1.MaxReceipts + 1 {
					r.tell("x")
				}
			})
			r.hasEachInputOnce()
			equal(w, "the inputs", len(r.inputs), 2*v1.MaxReceipts+2)
		},
		"and its annotation cannot take the id of a later event": func(w *world) {
			r := w.working().wait()
			w.together(func() {
				message := r.tell("x")
				message.Annotations = map[string]string{v1.IDAnnotation: agentrun.MessageAnnotation(message.Name, r.UID, "watchdog-2")}
			})
			r.wait()
			w.pass(1770 * time.Second)
			w.restore()
			r.inTurn(3, "user x", "timeout").hasEachInputOnce()
		},
		"and old receipts are dropped": func(w *world) {
			r := w.working()
			for range 100 {
				w.pass(time.Second)
				r.tell("x")
			}
			equal(w, "there being few receipts", len(r.Status.Ledger.Inbox.Receipts) <= 33, true)
			equal(w, "the inputs", len(r.inputs), 101)
		},
		"after a move to an etcd with lower revisions": func(w *world) {
			w.version = 1000
			r := w.working().wait()
			r.tell("before")
			r.wait()
			w.version = 0
			w.pass(time.Second)
			r.tell("after")
			r.inTurn(3, "user before", "user after")
		},
		"across an upgrade from the first release, and a move after that": func(w *world) {
			w.version = 1000
			r := w.working()
			var read, refused *v1.AgentMessage
			w.together(func() {
				read, refused = r.tell("read"), r.approve("other", v1.Approve)
				r.reconcile()
				r.asReleased(refused, v1.Refusal{Order: agentrun.MessageOrder(refused), Reason: v1.ReasonNoSuchApproval})
				r.tell("new")
			})
			w.messageIs(read, v1.MessageQueued, v1.ReasonTurnInProgress)
			w.messageIs(refused, v1.MessageRejected, v1.ReasonNoSuchApproval)
			w.version = 0
			r.tell("moved")
			r.wait().inTurn(2, "user read", "user new", "user moved")
		},
	}.check(t)
}

func TestALabelChangesNoOrder(t *testing.T) {
	for name, apart := range map[string]time.Duration{"of messages a second apart": time.Second, "of messages in one second": 0} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.working().wait()
			w.together(func() {
				for i := range 3 {
					r.tell(fmt.Sprint(i + 1))
					w.now = w.now.Add(apart)
				}
				w.label(w.messages[0])
			})
			r.inTurn(2, "user 1", "user 2", "user 3")
		})
	}
	t.Run("of an agent's messages and its ending", func(t *testing.T) {
		w := newWorld(t)
		r := w.working()
		a := r.spawn("a")
		r.wait()
		w.together(func() {
			first := a.send("parent", "1")
			a.send("parent", "2")
			a.finish("3")
			w.label(first)
		})
		r.inTurn(2, "message p-a 1", "message p-a 2", "lifecycle p-a Success 3")
	})
}

func TestAnAnswerThatNamesItsQuestion(t *testing.T) {
	rules{
		"is delivered once, if two come together": func(w *world) {
			r := w.working().end(asked)
			var second *v1.AgentMessage
			w.together(func() { r.answer("q", "this"); second = r.answer("q", "that") })
			r.inTurn(2, "user this")
			w.messageIs(second, v1.MessageRejected, v1.ReasonNoSuchQuestion)
		},
		"does not answer another question": func(w *world) {
			r := w.working().end(asked)
			w.messageIs(r.answer("earlier", "x"), v1.MessageRejected, v1.ReasonNoSuchQuestion)
			r.is(v1.PhaseBlocked)
		},
		"does not restart a finished run": func(w *world) {
			r := w.working().end(asked)
			r.answer("q", "this")
			w.messageIs(r.finish("done").answer("q", "that"), v1.MessageRejected, v1.ReasonNoSuchQuestion)
			r.is(v1.PhaseSuccess)
		},
		"is no approval": func(w *world) {
			w.messageIs(w.working().end(needsApproval).answer("call", "yes"), v1.MessageRejected, v1.ReasonNoSuchQuestion)
		},
	}.check(t)
}

func TestSendsAreCountedOnceInAnyOrder(t *testing.T) {
	w := newWorld(t)
	r := w.working(limit(agentrun.MaxMessages, 2))
	r.spawn("a")
	for _, order := range []int64{9, 8, 9, 8} {
		r.submit(agentrun.Sent{Message: v1.SentMessage{Name: fmt.Sprint("m", order), Order: order}})
	}
	equal(w, "the count", r.Status.Usage.MessagesSent, 2)
	equal(w, "the last", r.Status.Ledger.LastSent.Name, "m9")
	_, err := r.trySend("a", "x")
	contains(w, "the error", fmt.Sprint(err), "maxMessages")
}

func TestAWaitForAllChildrenEndsWithoutASuccessToBring(t *testing.T) {
	const notice = "message No child, and no run below one, is at work any more."
	rules{
		"when a grandchild is the last to end": func(w *world) {
			r := w.working()
			a := r.spawn("a")
			x := a.spawn("x")
			r.waitForAll()
			a.end(failed)
			r.waitForAll().is(v1.PhaseWaitingForEvents)
			x.finish("done")
			r.inTurn(3, "lifecycle p-a Error broke", notice)
			equal(w, "the cause", r.Status.LastResume.Cause, v1.CauseLifecycle)
		},
		"when a recorded spawn was never created": func(w *world) {
			r := w.working()
			r.submit(agentrun.Spawn{Names: []string{"p-a"}})
			r.waitForAll().inTurn(2, notice)
		},
	}.check(t)
}

func TestAChildOfATreePastItsTTLComesBackOnlyOnceTheRootHasStoppedThat(t *testing.T) {
	w := newWorld(t)
	r := w.working(ttl(60))
	a := r.spawn("a").finish("done")
	r.finish("done").finish("done")
	w.together(func() {
		w.now = w.now.Add(2 * time.Minute)
		a.tell("again")
		a.reconcile()
		a.is(v1.PhaseSuccess)
	})
	a.inTurn(2, "user again")
	equal(w, "the runs", len(w.runs), 2)
}
