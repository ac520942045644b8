package agentrun_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestEndingATurn(t *testing.T) {
	rules{
		"finish_task gives Success with its summary": func(w *world) {
			equal(w, "result", w.working().finish("a\r\né $(X)").is(v1.PhaseSuccess, v1.ReasonTaskFinished).Status.Result, "a\r\né $(X)")
		},
		"no tool call gives Success": func(w *world) {
			equal(w, "result", w.working().end(stopped).is(v1.PhaseSuccess, v1.ReasonTurnEnded).Status.Result, "said")
		},
		"a reported failure gives Error": func(w *world) { w.working().end(failed).is(v1.PhaseError, v1.ReasonTaskFailed) },
		"an outcome from a newer worker gives Error": func(w *world) {
			w.working().end(&pb.TurnEnded{}).is(v1.PhaseError, v1.ReasonWorkerFailed)
		},
		"a long result is cut between characters": func(w *world) {
			result := w.working().finish(strings.Repeat("é", 1<<20)).Status.Result
			equal(w, "result", result, strings.Repeat("é", 8190)+"…")
		},
		"input that is already known follows without a passing Success": func(w *world) {
			p := w.working()
			r := p.spawn("a")
			p.wait()
			r.tell("one more thing")
			r.finish("first").inTurn(2, "user one more thing")
			equal(w, "having been a Success", slices.Contains(r.phases, v1.PhaseSuccess), false)
			p.is(v1.PhaseWaitingForEvents)
		},
	}.check(t)
}

func TestTheIdleWindow(t *testing.T) {
	rules{
		"the worker stays after Success, Error and Blocked, and the phase stays when it leaves": func(w *world) {
			for _, phase := range []v1.Phase{v1.PhaseSuccess, v1.PhaseError, v1.PhaseBlocked} {
				r := w.create(strings.ToLower(string(phase))).reach(phase)
				equal(w, "the mode", r.mode(), pb.RunState_MODE_IDLE)
				equal(w, "the mode", r.leave().crash().is(phase).mode(), pb.RunState_MODE_EXIT)
			}
		},
		"input within it reuses the pod": func(w *world) {
			r := w.working().finish("done")
			r.tell("more")
			equal(w, "the execution", r.inTurn(2, "user more").Status.Execution.Number, 1)
		},
		"later input starts a new execution": func(w *world) {
			r := w.working().finish("done").leave()
			r.tell("more")
			equal(w, "the execution", r.boot().inTurn(2, "user more").Status.Execution.Number, 2)
		},
		"input that races the exit keeps the worker": func(w *world) {
			r := w.working().finish("done")
			w.together(func() { r.tell("more"); r.leave() })
			equal(w, "the execution", r.inTurn(2, "user more").Status.Execution.Number, 1)
			equal(w, "the mode", r.mode(), pb.RunState_MODE_TURN)
		},
		"the last pod of a done run is kept for its log": func(w *world) {
			r := w.working().finish("done").leave().observe(func(pod *agentrun.Pod) { pod.Finished = true })
			w.pass(24 * time.Hour)
			equal(w, "having a pod", r.pod() != nil, true)
		},
		"a pod that runs on after its worker has left is stopped, and kept": func(w *world) {
			r := w.working().finish("done").leave()
			equal(w, "stopping it at once", r.plan.StopPod, false)
			w.pass(30 * time.Second)
			equal(w, "stopping it", r.plan.StopPod, true)
			equal(w, "having a pod", r.pod() != nil, true)
		},
	}.check(t)
}

func TestWhoBringsARunBack(t *testing.T) {
	senders := map[string]func(parent, r, child *run){
		"a user":            func(_, r, _ *run) { r.tell("x") },
		"the parent":        func(parent, _, _ *run) { parent.send("a", "x") },
		"a child's message": func(_, _, child *run) { child.send("parent", "x") },
		"a child's ending":  func(_, _, child *run) { child.finish("x") },
		"an Event":          func(_, r, _ *run) { r.signal("x") },
	}
	direct := []string{"a user", "the parent"}
	for state, c := range map[string]struct {
		ended *pb.TurnEnded
		by    []string
	}{
		"after finish_task":           {finished("done", true), direct},
		"after a failure":             {failed, direct},
		"from a question":             {asked, direct},
		"from a request for approval": {needsApproval, nil},
		"after it forgot to wait":     {stopped, append(direct, "a child's message", "a child's ending", "an Event")},
	} {
		for sender, act := range senders {
			wakes := slices.Contains(c.by, sender)
			verb := map[bool]string{true: " does, ", false: " does not, "}[wakes]
			t.Run(sender+verb+state, func(t *testing.T) {
				w := newWorld(t)
				parent := w.working()
				r := parent.spawn("a")
				child := r.spawn("x")
				act(parent, r.end(c.ended), child)
				equal(w, "being in progress", r.Status.Phase == v1.PhaseInProgress, wakes)
				equal(w, "the inputs kept", len(r.inputs), 2)
			})
		}
	}
}

func TestBeingBlocked(t *testing.T) {
	rules{
		"a question is in blockedAction, and other events queue until its answer": func(w *world) {
			r := w.working().end(asked)
			equal(w, "blockedAction", *r.Status.BlockedAction, v1.BlockedAction{ID: "q", Kind: v1.BlockedOnQuestion, Text: "which?"})
			w.messageIs(r.signal("green"), v1.MessageQueued, v1.ReasonRunBlocked)
			r.tell("this")
			r.inTurn(2, "message green", "user this")
		},
		"an approval must name the blocked call": func(w *world) {
			r := w.working().end(needsApproval)
			equal(w, "blockedAction", *r.Status.BlockedAction, v1.BlockedAction{ID: "call", Kind: v1.BlockedOnApproval, Text: "rm x"})
			w.messageIs(r.approve("other", v1.Approve), v1.MessageRejected, v1.ReasonNoSuchApproval)
			r.tell("yes")
			r.is(v1.PhaseBlocked)
			w.messageIs(r.approve("call", v1.Approve), v1.MessageDelivered, "")
			equal(w, "the decision", r.inTurn(2, "user yes", "approval").inputs[2].GetApproval().GetApproved(), true)
		},
		"the first decision counts": func(w *world) {
			r := w.working().end(needsApproval)
			var second *v1.AgentMessage
			w.together(func() { r.approve("call", v1.Deny); second = r.approve("call", v1.Approve) })
			equal(w, "the decision", r.inTurn(2, "approval").inputs[1].GetApproval().GetApproved(), false)
			w.messageIs(second, v1.MessageRejected, v1.ReasonNoSuchApproval)
		},
		"an approval answers no question": func(w *world) {
			w.messageIs(w.working().end(asked).approve("q", v1.Approve), v1.MessageRejected, v1.ReasonNoSuchApproval)
		},
	}.check(t)
}

func TestCancelling(t *testing.T) {
	rules{
		"gives Cancelled at once from any phase that is not done, and the pod goes": func(w *world) {
			for _, phase := range []v1.Phase{v1.PhasePending, v1.PhaseInProgress, v1.PhaseWaitingForEvents, v1.PhaseBlocked} {
				r := w.create(strings.ToLower(string(phase))).reach(phase).edit(cancels(v1.CancelSelf))
				equal(w, "the pod", r.is(v1.PhaseCancelled, v1.ReasonCancelRequested).pod(), nil)
			}
		},
		"needs no live worker and no store": func(w *world) {
			r := w.working().end(asked).leave()
			w.storeFault = "unreachable"
			r.tell("x")
			r.edit(cancels(v1.CancelSelf)).is(v1.PhaseCancelled)
		},
		"leaves a done run as it is": func(w *world) {
			w.working().finish("done").edit(cancels(v1.CancelTree)).is(v1.PhaseSuccess)
		},
		"with Self leaves descendants running": func(w *world) {
			r := w.working()
			child := r.spawn("a")
			r.edit(cancels(v1.CancelSelf))
			child.inTurn(1).finish("done")
			r.is(v1.PhaseCancelled)
		},
		"with Tree reaches every unfinished descendant, even from a done run": func(w *world) {
			r := w.working()
			child := r.spawn("a")
			grandchild := child.spawn("x").wait()
			child.finish("done")
			r.finish("done").edit(cancels(v1.CancelTree))
			child.is(v1.PhaseSuccess)
			grandchild.is(v1.PhaseCancelled, v1.ReasonAncestorCancelled)
		},
		"with Tree reaches a child that is created that instant": func(w *world) {
			r := w.working()
			var child *run
			w.together(func() { child, _ = r.trySpawn("a"); r.edit(cancels(v1.CancelTree)) })
			equal(w, "the pods", len(child.is(v1.PhaseCancelled).skips), 0)
		},
		"lets nothing restart the run until it is unset and a new message comes": func(w *world) {
			r := w.working().wait().edit(cancels(v1.CancelSelf))
			w.messageIs(r.tell("during"), v1.MessageQueued, v1.ReasonRunDone)
			w.pass(time.Hour)
			r.edit(cancels("")).signal("green")
			r.is(v1.PhaseCancelled).tell("after")
			equal(w, "timing out", r.boot().inTurn(2, "user during", "message green", "user after").timedOut(), false)
		},
		"before the start keeps the prompt for the first turn": func(w *world) {
			r := w.create("p", cancels(v1.CancelSelf)).is(v1.PhaseCancelled).edit(cancels(""))
			r.tell("now")
			equal(w, "the first input", describeInput(r.boot().inTurn(1, "user now").inputs[0]), "prompt go")
		},
	}.check(t)
}

func TestTheTTL(t *testing.T) {
	rules{
		"counts from when the whole tree is done": func(w *world) {
			r := w.working(ttl(60))
			child := r.spawn("a")
			r.finish("done")
			w.pass(time.Hour)
			child.finish("done")
			w.pass(59 * time.Second)
			equal(w, "the runs", len(w.runs), 2)
			w.pass(time.Second)
			equal(w, "the runs", len(w.runs), 0)
		},
		"starts afresh after the run has come back": func(w *world) {
			r := w.working(ttl(60)).finish("done")
			w.pass(50 * time.Second)
			r.tell("more")
			r.finish("done")
			w.pass(59 * time.Second)
			equal(w, "the runs", len(w.runs), 1)
		},
		"does not run while a message is on its way to a child": func(w *world) {
			r := w.working(ttl(60))
			child := r.spawn("a").finish("done")
			r.finish("done")
			w.now = w.now.Add(time.Minute)
			child.tell("more")
			child.inTurn(2, "user more")
			equal(w, "the runs", len(w.runs), 2)
		},
		"never deletes a child before its root": func(w *world) {
			w.working()
			w.create("c", childOf("p"), ttl(0)).boot().finish("done")
			w.pass(time.Hour)
			equal(w, "the runs", len(w.runs), 2)
		},
		"may come from the template, and be edited on the run": func(w *world) {
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: v1.Settings{TTLSecondsAfterDone: new(int32(10))}}}
			w.create("a").boot().finish("done")
			kept := w.create("b").boot().finish("done").edit(ttl(3600))
			w.pass(time.Minute)
			equal(w, "the runs", w.all(), []*run{kept})
		},
	}.check(t)
}

func TestStartingWithNothingToSay(t *testing.T) {
	rules{
		"a prompt of only white space is empty": func(w *world) {
			r := w.create("p", func(spec *v1.AgentRunSpec) { spec.Prompt = "\uFEFF \r\n\t\u00a0" })
			equal(w, "skipping", r.skips, []bool{true})
		},
		"whether a pod skips its first turn is worked out afresh for each": func(w *world) {
			r := w.working(noPrompt).leave()
			r.tell("now")
			r.boot().drain().boot().wait().drain()
			equal(w, "skipping with no input, pending input, an interrupted turn, and in a wait", r.skips, []bool{true, false, false, true})
		},
		"a prompt to deliver is never skipped": func(w *world) { equal(w, "skipping", w.create("p").skips, []bool{false}) },
		"a message that comes during set-up starts the first turn": func(w *world) {
			r := w.create("p", noPrompt)
			r.tell("now")
			equal(w, "the phases", r.boot().inTurn(1, "user now").phases, []v1.Phase{v1.PhasePending, v1.PhaseInProgress})
		},
		"a worker that was told to skip runs a prompt from its own command line": func(w *world) {
			r := w.create("p", noPrompt)
			r.submit(agentrun.LocalPrompt{ID: "local", Text: "mine"})
			r.submit(agentrun.LocalPrompt{ID: "local", Text: "mine"})
			equal(w, "the inputs", len(r.boot().inTurn(1).inputs), 1)
		},
		"SetupComplete turns true in every execution, skipping or not": func(w *world) {
			r := w.create("p", noPrompt)
			equal(w, "SetupComplete before set-up", r.holds(v1.ConditionSetupComplete), false)
			equal(w, "SetupComplete", r.boot().leave().holds(v1.ConditionSetupComplete), true)
			r.tell("now")
			equal(w, "SetupComplete in a new pod", r.holds(v1.ConditionSetupComplete), false)
			equal(w, "SetupComplete", r.boot().holds(v1.ConditionSetupComplete), true)
		},
		"a run that skips is a Success that notifies nobody, and its first message starts its first turn": func(w *world) {
			p := w.working().wait()
			r := w.create("c", childOf("p"), noPrompt).boot().is(v1.PhaseSuccess, v1.ReasonNoInitialTurn)
			equal(w, "the notification", r.Status.Notification, nil)
			equal(w, "the mode", r.mode(), pb.RunState_MODE_IDLE)
			p.is(v1.PhaseWaitingForEvents)
			r.tell("now")
			r.inTurn(1, "user now")
		},
		"a replacement worker for a waiting run arms no idle timer": func(w *world) {
			equal(w, "the mode", w.working().wait().drain().boot().is(v1.PhaseWaitingForEvents).mode(), pb.RunState_MODE_WAIT)
		},
	}.check(t)
}
