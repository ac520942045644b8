package agentrun_test

import (
	"strings"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestAFullStore(t *testing.T) {
	full := &pb.Progress{StoreTrouble: &pb.StoreTrouble{Message: "storing a checkpoint: the store is full", Full: true}}
	rules{
		"holds a new tree until there is room, and no child of one that has started": func(w *world) {
			p := w.working()
			w.storeShortage = "the store's volume is nearly full"
			held := w.create("new").is(v1.PhasePending, v1.ReasonStoreFull)
			p.spawn("c").is(v1.PhaseInProgress)
			w.storeShortage = ""
			w.pass(3 * time.Second)
			held.boot().is(v1.PhaseInProgress)
		},
		"shows in a working run, which notifies, and whose clock stops": func(w *world) {
			r := w.working(limit(agentrun.MaxWorkingSeconds, 100))
			w.pass(40 * time.Second)
			r.progress(full)
			w.pass(time.Hour)
			contains(w, "the notification", r.is(v1.PhaseInProgress, v1.ReasonStoreFull).Status.Notification.Message, "cannot go on: storing a checkpoint")
			r.progress(&pb.Progress{})
			w.pass(55 * time.Second)
			equal(w, "the obstacle", r.is(v1.PhaseInProgress).Status.Obstacle, nil)
			w.pass(10 * time.Second)
			r.hasReached(agentrun.MaxWorkingSeconds)
		},
	}.check(t)
}

func TestAReplacementsSetUpIsNoWorkingTime(t *testing.T) {
	w := newWorld(t)
	r := w.working(limit(agentrun.MaxWorkingSeconds, 100)).drain()
	w.pass(10 * time.Minute)
	if seconds := r.boot().finish("done").is(v1.PhaseSuccess).Status.Usage.WorkingSeconds; seconds > 2 {
		t.Errorf("it worked for %d s", seconds)
	}
}

func TestTheWorkerOfAStoppedTurn(t *testing.T) {
	checkpoint := strings.Repeat("a", 64)
	stop := func(w *world) *run {
		r := w.working(limit(agentrun.MaxTreeTokens, 100))
		return r.use(100).hasReached(agentrun.MaxTreeTokens)
	}
	goOn := func(r *run) { r.edit(limit(agentrun.MaxTreeTokens, 1000)).tell("go on") }
	rules{
		"stores its files before the next one starts, and cannot change the ending": func(w *world) {
			r := stop(w)
			equal(w, "being told to store", r.worker().State(r.AgentRun).GetStoreFirst(), true)
			goOn(r.finish("too late").hasReached(agentrun.MaxTreeTokens))
			equal(w, "the execution", r.Status.Execution.Number, 1)
			last := leaving(pb.ReportRequest_Leaving_CAUSE_TERMINATED)
			last.Progress = &pb.Progress{Segments: 100, Checkpoint: checkpoint}
			equal(w, "the checkpoint", r.report(last).Status.Ledger.Checkpoint, checkpoint)
			equal(w, "the execution", r.Status.Execution.Number, 2)
		},
		"is given up on after half a minute": func(w *world) {
			r := stop(w)
			goOn(r)
			w.pass(31 * time.Second)
			equal(w, "the execution", r.Status.Execution.Number, 2)
		},
	}.check(t)
}
