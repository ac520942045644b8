package agentrun_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestSpawning(t *testing.T) {
	rules{
		"a child has its parent's settings": func(w *world) {
			r := w.working(func(spec *v1.AgentRunSpec) { spec.Image = "golang" })
			equal(w, "the settings", r.spawn("a").Status.Settings, r.Status.Settings)
		},
		"a repeated call records nothing twice, even at the limit": func(w *world) {
			r := w.working(limit(agentrun.MaxChildren, 1))
			r.spawn("a")
			_, refusal := r.trySpawn("a")
			equal(w, "the refusal", refusal, "")
			equal(w, "the children", len(r.Status.Children), 1)
		},
		"a child is spawned only during a turn, even under a name that is listed": func(w *world) {
			r := w.working(noPrompt)
			w.create("p-a", childOf("p"))
			for _, name := range []string{"a", "b"} {
				_, refusal := r.trySpawn(name)
				contains(w, "the refusal of "+name, refusal, "only during a turn")
			}
		},
		"a child that was recorded and never created is forgotten after the turn": func(w *world) {
			r := w.working()
			r.submit(agentrun.Spawn{Names: []string{"p-a"}})
			equal(w, "TreeDone", r.finish("done").holds(v1.ConditionTreeDone), true)
		},
		"children beyond maxActiveChildren queue, first come first served": func(w *world) {
			r := w.working(limit(agentrun.MaxActiveChildren, 1))
			first := r.spawn("z")
			second, _ := r.trySpawn("y")
			third, _ := r.trySpawn("x")
			equal(w, "the pod", second.is(v1.PhasePending, v1.ReasonQueued).pod(), nil)
			first.finish("done")
			second.is(v1.PhasePending, v1.ReasonStarting)
			third.is(v1.PhasePending, v1.ReasonQueued)
		},
		"children at rest don't count as active, and a resume never queues": func(w *world) {
			r := w.working(limit(agentrun.MaxActiveChildren, 1))
			waiting, blocked := r.spawn("a").wait(), r.spawn("b").end(asked)
			r.spawn("c")
			waiting.tell("on")
			blocked.tell("this")
			waiting.inTurn(2, "user on")
			blocked.inTurn(2, "user this")
		},
		"a run applied by hand with a parent is a child in every way": func(w *world) {
			r := w.working(limit(agentrun.MaxChildren, 1)).wait()
			w.apply("c", v1.AgentRunSpec{Parent: "p", Prompt: "go"}).boot().finish("1")
			r.inTurn(2, "lifecycle c Success 1")
			w.create("d", childOf("p")).is(v1.PhaseError, v1.ReasonLimitReached)
		},
		"a cycle of parents is reported, not followed": func(w *world) {
			w.create("self", childOf("self")).is(v1.PhasePending, v1.ReasonParentCycle)
			a, b, below := w.create("a", childOf("b")), w.create("b", childOf("a")), w.create("c", childOf("a"))
			w.pass(time.Hour)
			a.is(v1.PhasePending, v1.ReasonParentCycle)
			b.is(v1.PhasePending, v1.ReasonParentCycle)
			below.is(v1.PhasePending, v1.ReasonParentNotStarted)
		},
		"a child of a deleted run does not join a new run of that name": func(w *world) {
			child := w.working().spawn("a")
			delete(w.runs, "p")
			r := w.working().wait()
			child.finish("late")
			equal(w, "the children", len(r.is(v1.PhaseWaitingForEvents).Status.Children), 0)
		},
	}.check(t)
}

func TestWhatAParentHearsOfAChild(t *testing.T) {
	setupFails := &pb.ReportRequest{Event: &pb.ReportRequest_Failure{Failure: &pb.Failure{Message: "npm ci"}}}
	for name, c := range map[string]struct {
		act  func(child *run)
		want []string
	}{
		"its success, with the result":       {func(c *run) { c.boot().finish("42") }, []string{"Success 42"}},
		"its error":                          {func(c *run) { c.boot().end(failed) }, []string{"Error broke"}},
		"its question":                       {func(c *run) { c.boot().end(asked) }, []string{"Blocked which?"}},
		"its cancel":                         {func(c *run) { c.edit(cancels(v1.CancelSelf)) }, []string{"Cancelled spec.cancel was set"}},
		"its failure before the first turn":  {func(c *run) { c.report(setupFails) }, []string{"Error npm ci"}},
		"its deletion before it was done":    {(*run).delete, []string{"Deleted the run was deleted before it was done"}},
		"nothing of its deletion afterwards": {func(c *run) { c.boot().finish("42").delete() }, []string{"Success 42"}},
		"nothing of its start and its wait":  {func(c *run) { c.boot().wait() }, nil},
		"its ending, though it was deleted while the store took no input": {func(c *run) {
			c.boot().w.storeFault = "full"
			c.finish("42").delete()
			c.w.storeFault = ""
			c.w.settle()
		}, []string{"Success 42"}},
		"its deletion, if its ending was stored nowhere": {func(c *run) {
			c.boot().w.storeFault = "full"
			c.finish("42").delete()
			clear(c.w.saved)
			c.w.storeFault = ""
			c.w.settle()
		}, []string{"Deleted the run was deleted before it was done"}},
		"every ending, though the parent looks late": {func(c *run) {
			c.boot().w.together(func() {
				c.finish("1").tell("again")
				c.reconcile()
				c.finish("2").tell("again")
				c.reconcile()
			})
			c.finish("3")
		}, []string{"Success 1", "Success 2", "Success 3"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.working()
			child, _ := r.trySpawn("a")
			r.wait()
			c.act(child)
			var got []string
			for _, input := range r.inputs[1:] {
				got = append(got, strings.TrimPrefix(describeInput(input), "lifecycle p-a "))
			}
			equal(w, "what the parent heard", got, c.want)
			equal(w, "the parent being awake", r.Status.Phase == v1.PhaseInProgress, c.want != nil)
		})
	}
}

func TestTreePhaseIsTheFirstThatAnyRunHas(t *testing.T) {
	const (
		pending, working, waiting, blocked = v1.PhasePending, v1.PhaseInProgress, v1.PhaseWaitingForEvents, v1.PhaseBlocked
		success, failure, cancelled        = v1.PhaseSuccess, v1.PhaseError, v1.PhaseCancelled
	)
	for _, c := range []struct {
		own         v1.Phase
		descendants []v1.Phase
		want        v1.Phase
	}{
		{waiting, nil, waiting},
		{waiting, []v1.Phase{success}, waiting},
		{waiting, []v1.Phase{failure}, waiting},
		{waiting, []v1.Phase{working, pending}, waiting},
		{waiting, []v1.Phase{blocked}, blocked},
		{waiting, []v1.Phase{working, blocked}, blocked},
		{working, []v1.Phase{blocked}, working},
		{pending, nil, working},
		{success, []v1.Phase{working}, working},
		{success, []v1.Phase{success, pending}, working},
		{success, []v1.Phase{waiting, working}, working},
		{success, []v1.Phase{waiting, failure}, waiting},
		{success, []v1.Phase{failure, cancelled}, failure},
		{success, []v1.Phase{success, cancelled}, cancelled},
		{success, []v1.Phase{success}, success},
	} {
		t.Run(fmt.Sprint(c.own, " above ", c.descendants), func(t *testing.T) {
			w := newWorld(t)
			line := []*run{w.create("p")}
			for i := range c.descendants {
				line = append(line, w.create(fmt.Sprint("c", i), childOf(line[i].Name)))
			}
			// From the bottom up, so that each has its child's ending before it comes to rest.
			for i, phases := len(line)-1, append([]v1.Phase{c.own}, c.descendants...); i >= 0; i-- {
				line[i].reach(phases[i])
			}
			equal(w, "treePhase", line[0].Status.TreePhase, c.want)
		})
	}
}

func TestMessages(t *testing.T) {
	rules{
		"a sender's arrive in order and before its ending, all in one turn": func(w *world) {
			r := w.working()
			a := r.spawn("a")
			r.wait()
			w.together(func() { a.send("parent", "1"); a.send("parent", "2"); a.finish("3") })
			r.inTurn(2, "message p-a 1", "message p-a 2", "lifecycle p-a Success 3")
		},
		"one sent after an ending arrives after it": func(w *world) {
			r := w.working()
			a := r.spawn("a")
			w.together(func() {
				a.finish("1").tell("again")
				a.reconcile()
				a.send("parent", "2")
			})
			r.wait().inTurn(2, "lifecycle p-a Success 1", "message p-a 2")
		},
		"one that arrives during a turn is queued for the next": func(w *world) {
			r := w.working()
			message := r.tell("x")
			w.messageIs(message, v1.MessageQueued, v1.ReasonTurnInProgress)
			r.inTurn(1).wait()
			w.messageIs(message, v1.MessageDelivered, "")
		},
		"one that a turn has is delivered, though a later one is stuck": func(w *world) {
			r := w.working().wait()
			var first, second *v1.AgentMessage
			w.together(func() {
				first = r.tell("x")
				r.reconcile()
				second = r.signal("y")
				r.finish("done")
			})
			w.messageIs(first, v1.MessageDelivered, "")
			w.messageIs(second, v1.MessageQueued, v1.ReasonRunDone)
		},
		"a refusal outlasts a replica that has not seen the message yet": func(w *world) {
			r := w.working()
			var message *v1.AgentMessage
			w.together(func() {
				message = r.approve("other", v1.Approve)
				r.reconcile()
				stale := r.facts(nil)
				stale.Node.Messages = nil
				r.commit(stale)
			})
			w.messageIs(message, v1.MessageRejected, v1.ReasonNoSuchApproval)
		},
		"more refusals at once than status holds lose nothing behind them": func(w *world) {
			r := w.working().wait()
			w.together(func() {
				for range v1.MaxReceipts + 50 {
					r.approve("other", v1.Approve)
				}
				r.tell("x")
			})
			r.inTurn(2, "user x")
			for _, message := range w.messages[:v1.MaxReceipts+50] {
				w.messageIs(message, v1.MessageRejected, v1.ReasonNoSuchApproval)
			}
		},
		"a full inbox refuses events, and still takes a user's message": func(w *world) {
			r := w.working()
			r.signal(strings.Repeat("x", 64<<20))
			w.messageIs(r.signal("x"), v1.MessageRejected, v1.ReasonInboxFull)
			w.messageIs(r.tell("x"), v1.MessageQueued, v1.ReasonTurnInProgress)
		},
		"an agent may message its own tree only": func(w *world) {
			r := w.working()
			w.create("stranger")
			a, b := r.spawn("a"), r.spawn("b").wait()
			a.send("p-b", "hello")
			b.inTurn(2, "message p-a hello")
			_, err := a.trySend("stranger", "hello")
			contains(w, "the error", err.Error(), "no run of this tree")
			_, err = r.trySend("parent", "hello")
			contains(w, "the error", err.Error(), "no parent")
		},
		"one may be applied before its run exists": func(w *world) {
			message := w.post(v1.AgentMessageSpec{Run: "p", Text: "early"})
			w.pass(10 * time.Minute)
			w.messageIs(message, v1.MessageQueued, v1.ReasonRunNotFound)
			w.working().inTurn(1, "user early")
			w.messageIs(message, v1.MessageDelivered, "")
		},
		"one is rejected if no run appears in ten minutes, whether or not the manager is there": func(w *world) {
			message := w.post(v1.AgentMessageSpec{Run: "p", Text: "early"})
			w.now = w.now.Add(10*time.Minute + time.Second)
			w.working().inTurn(1)
			w.messageIs(message, v1.MessageRejected, v1.ReasonRunNotFound)
		},
	}.check(t)
}
