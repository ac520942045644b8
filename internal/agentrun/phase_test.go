package agentrun_test

import (
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestEachPhaseHasItsTaskStateDonenessAndNotification(t *testing.T) {
	for phase, want := range map[v1.Phase]struct {
		state          v1.TaskState
		done, notifies bool
	}{
		v1.PhasePending:          {v1.TaskPending, false, false},
		v1.PhaseInProgress:       {v1.TaskInProgress, false, false},
		v1.PhaseWaitingForEvents: {v1.TaskInProgress, false, false},
		v1.PhaseBlocked:          {v1.TaskBlocked, false, true},
		v1.PhaseSuccess:          {v1.TaskSucceeded, true, true},
		v1.PhaseError:            {v1.TaskFailed, true, true},
		v1.PhaseCancelled:        {v1.TaskCancelled, true, true},
	} {
		t.Run(string(phase), func(t *testing.T) {
			w := newWorld(t)
			r := w.create("p", ttl(10)).reach(phase)
			equal(w, "taskState", r.Status.TaskState, want.state)
			equal(w, "Done()", phase.Done(), want.done)
			equal(w, "the condition Done", r.holds(v1.ConditionDone), want.done)
			equal(w, "having a notification", r.Status.Notification != nil, want.notifies)
			w.pass(10 * time.Second)
			equal(w, "being deleted by its TTL", w.runs["p"] == nil, want.done)
		})
	}
}

func TestPhases(t *testing.T) {
	rules{
		"a run is Pending until a worker has begun its first turn": func(w *world) {
			r := w.create("p")
			w.pass(time.Hour)
			r.is(v1.PhasePending, v1.ReasonStarting).boot().inTurn(1)
		},
		"every change of phase has an Event": func(w *world) {
			r := w.working().wait()
			r.tell("on")
			r.end(asked).tell("this")
			r.finish("done")
			equal(w, "the Events", r.events, []string{"Pending", "InProgress", "WaitingForEvents", "InProgress", "Blocked", "InProgress", "Success"})
		},
		"a working run shows what it has been at, until its turn ends": func(w *world) {
			r := w.working().progress(&pb.Progress{Activity: "shell:\r\nmake \x1b[31mtest"})
			equal(w, "activity", r.Status.Activity, "shell: make test")
			equal(w, "activity", r.wait().progress(&pb.Progress{Activity: "late"}).Status.Activity, "")
		},
		"a notification is the same from a wait as from a turn": func(w *world) {
			waiting, working := w.create("a").boot().wait(), w.create("b").boot()
			equal(w, "the notification", waiting.edit(cancels(v1.CancelSelf)).Status.Notification, working.edit(cancels(v1.CancelSelf)).Status.Notification)
		},
		"a run notifies whatever its descendants are doing": func(w *world) {
			r := w.working()
			r.spawn("a")
			equal(w, "the notification", r.finish("mine").Status.Notification.Message, "mine")
		},
		"a new turn clears the notification": func(w *world) {
			r := w.working().finish("done")
			r.tell("more")
			equal(w, "the notification", r.Status.Notification, nil)
		},
	}.check(t)
}

func TestARunThatCannotStart(t *testing.T) {
	named := func(spec *v1.AgentRunSpec) { spec.TemplateName = "backend" }
	noSecret := func(pod *agentrun.Pod) {
		pod.Fault = &agentrun.Fault{Reason: v1.ReasonSecretNotFound, Message: `secret "llm" not found`}
	}
	rules{
		"names a missing template, and starts once it exists": func(w *world) {
			r := w.create("p", named).is(v1.PhasePending, v1.ReasonTemplateNotFound)
			contains(w, "message", r.Status.Message, `"backend"`)
			w.templates["backend"] = &v1.AgentTemplate{}
			w.settle()
			r.boot().inTurn(1)
		},
		"names a missing model, and starts once the default template has one": func(w *world) {
			r := w.apply("p", v1.AgentRunSpec{Prompt: "go"}).is(v1.PhasePending, v1.ReasonModelMissing)
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: v1.Settings{Model: &v1.Model{Provider: v1.ProviderAnthropic, Name: "m"}}}}
			w.settle()
			r.boot().inTurn(1)
		},
		"names a missing parent, and starts once it exists": func(w *world) {
			r := w.create("c", childOf("p")).is(v1.PhasePending, v1.ReasonParentNotFound)
			w.create("p")
			r.boot().inTurn(1)
		},
		"names a refused pod, and tries again by itself": func(w *world) {
			w.podRefusal = &agentrun.Fault{Reason: v1.ReasonQuotaExceeded, Message: "exceeded quota"}
			r := w.create("p").is(v1.PhasePending, v1.ReasonQuotaExceeded)
			equal(w, "the next attempt", r.plan.RevisitAt.Sub(w.now), 3*time.Second)
			writes := r.writes
			w.pass(30 * time.Second)
			equal(w, "the writes", r.writes, writes)
			w.podRefusal = nil
			w.settle()
			r.is(v1.PhasePending, v1.ReasonStarting)
		},
		"notifies once after a minute, and its parent gets one event": func(w *world) {
			p := w.working()
			child, _ := p.trySpawn("a")
			child.observe(noSecret).is(v1.PhasePending, v1.ReasonSecretNotFound)
			p.wait()
			w.pass(59 * time.Second)
			equal(w, "the notification", child.Status.Notification, nil)
			w.pass(time.Second)
			equal(w, "the notification", child.Status.Notification.Kind, v1.NotifyCannotStart)
			p.inTurn(2, `lifecycle p-a Pending cannot start: secret "llm" not found`).wait()
			w.pass(10 * time.Minute)
			p.is(v1.PhaseWaitingForEvents)
			equal(w, "the notification", child.observe(func(pod *agentrun.Pod) { pod.Fault = nil }).Status.Notification, nil)
		},
		"ends with Error if the cause cannot mend": func(w *world) {
			w.create("p").observe(func(pod *agentrun.Pod) {
				pod.Fault = &agentrun.Fault{Reason: v1.ReasonWorkerFailed, Message: "no such executable", Final: true}
			}).is(v1.PhaseError, v1.ReasonWorkerFailed)
		},
		"ends with Error, and the worker's reason, if set-up fails": func(w *world) {
			failure := func(reason string) *pb.ReportRequest {
				return &pb.ReportRequest{Event: &pb.ReportRequest_Failure{Failure: &pb.Failure{Reason: reason, Message: "npm ci"}}}
			}
			w.create("a").report(failure("SetupFailed")).is(v1.PhaseError, "SetupFailed")
			w.create("b").report(failure("not a reason\n")).is(v1.PhaseError, v1.ReasonWorkerFailed)
		},
		"names a store that fails, and starts once it mends": func(w *world) {
			w.storeFault = "no space left on device"
			r := w.create("p").is(v1.PhasePending, v1.ReasonStoreUnavailable)
			w.storeFault = ""
			w.settle()
			r.boot().inTurn(1)
		},
	}.check(t)
}
