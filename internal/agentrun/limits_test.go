package agentrun_test

import (
	"math"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (r *run) hasReached(which agentrun.Limit) *run {
	r.w.t.Helper()
	contains(r.w, "message", r.is(v1.PhaseError, v1.ReasonLimitReached).Status.Message, which.String())
	return r
}

func TestALimitGivesErrorWithItsNameUntilItIsRaisedAndAMessageComes(t *testing.T) {
	for _, c := range []struct {
		limit   agentrun.Limit
		value   int64
		exhaust func(r *run)
	}{
		{agentrun.MaxTurns, 1, func(r *run) { r.wait().tell("on") }},
		{agentrun.MaxWorkingSeconds, 60, func(r *run) { r.w.pass(time.Minute) }},
		{agentrun.ActiveDeadlineSeconds, 60, func(r *run) { r.wait().w.pass(time.Minute) }},
		{agentrun.MaxTreeTokens, 100, func(r *run) { r.use(100) }},
	} {
		t.Run(c.limit.String(), func(t *testing.T) {
			w := newWorld(t)
			r := w.working(limit(c.limit, c.value))
			c.exhaust(r)
			r.hasReached(c.limit).tell("too soon")
			r.hasReached(c.limit).edit(limit(c.limit, 1000)).hasReached(c.limit).tell("go on")
			r.boot().is(v1.PhaseInProgress)
		})
	}
}

func TestLimits(t *testing.T) {
	refusal := func(r *run) string {
		_, refusal := r.trySpawn("x")
		return refusal
	}
	rules{
		"maxDepth comes back as the child's error": func(w *world) {
			contains(w, "the refusal", refusal(w.working().spawn("a").spawn("b").spawn("c")), "limits.maxDepth (3) of the run p ")
		},
		"maxChildren comes back as the child's error": func(w *world) {
			r := w.working(limit(agentrun.MaxChildren, 1))
			r.spawn("a").finish("done")
			contains(w, "the refusal", refusal(r), "maxChildren")
		},
		"maxTreeRuns counts the whole tree, the root included": func(w *world) {
			r := w.working(limit(agentrun.MaxTreeRuns, 3))
			a := r.spawn("a")
			r.spawn("b")
			contains(w, "the refusal", refusal(a), "maxTreeRuns")
		},
		"maxMessages comes back as the call's error": func(w *world) {
			a := w.working(limit(agentrun.MaxMessages, 1)).spawn("a")
			a.send("parent", "1")
			_, err := a.trySend("parent", "2")
			contains(w, "the error", err.Error(), "maxMessages")
		},
		"the root's bind its whole tree, whatever a child sets": func(w *world) {
			w.working(limit(agentrun.MaxTurns, 1))
			child := w.create("c", childOf("p"), limit(agentrun.MaxTurns, 100)).boot().wait()
			child.tell("on")
			child.hasReached(agentrun.MaxTurns)
		},
		"the root's deadline counts from its own start": func(w *world) {
			r := w.working(limit(agentrun.ActiveDeadlineSeconds, 60))
			w.pass(50 * time.Second)
			child := r.spawn("a")
			w.pass(10 * time.Second)
			child.hasReached(agentrun.ActiveDeadlineSeconds)
		},
		"the operator's ceilings bind every run": func(w *world) {
			w.ceilings.MaxChildren = new(int64(0))
			contains(w, "the refusal", refusal(w.working(limit(agentrun.MaxChildren, 50))), "the operator's ceiling on maxChildren")
		},
		"a run's own go before its template's, which still supply the rest": func(w *world) {
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: v1.Settings{Limits: &v1.Limits{MaxTurns: new(int64(1)), MaxChildren: new(int64(0))}}}}
			r := w.working(limit(agentrun.MaxTurns, 2)).wait()
			r.tell("on")
			contains(w, "the refusal", refusal(r.inTurn(2, "user on")), "maxChildren")
		},
		"maxWorkingSeconds adds turns up, and leaves waits out": func(w *world) {
			r := w.working(limit(agentrun.MaxWorkingSeconds, 60))
			w.pass(40 * time.Second)
			r.wait()
			w.pass(defaultWatchdog + 19*time.Second)
			r.is(v1.PhaseInProgress)
			w.pass(time.Second)
			r.hasReached(agentrun.MaxWorkingSeconds)
		},
		"the tree shares its tokens, and deleting a child refills nothing": func(w *world) {
			r := w.working(limit(agentrun.MaxTreeTokens, 100))
			r.spawn("a").use(60).finish("done").delete()
			b := r.spawn("b").use(10)
			equal(w, "the allowance", agentrun.TokenAllowance(b.node(), w.ceilings), 40)
			b.use(40).hasReached(agentrun.MaxTreeTokens)
		},
		"tokens read from a prompt cache don't count": func(w *world) {
			w.working(limit(agentrun.MaxTreeTokens, 100)).progress(&pb.Progress{Usage: &pb.Usage{CacheReadTokens: new(int64(1000))}}).inTurn(1)
		},
		"usage that an agent doesn't report is absent, never 0": func(w *world) {
			r := w.working()
			r.spawn("a").progress(&pb.Progress{Usage: &pb.Usage{ModelCalls: 1}}).finish("done")
			equal(w, "usage", r.Status.Usage, v1.Usage{Turns: 1})
			equal(w, "treeUsage", r.Status.TreeUsage, v1.Usage{Turns: 2, ModelCalls: 1})
		},
		"usage never falls or overflows, whatever a worker reports": func(w *world) {
			r := w.working().use(50).use(-10).use(20)
			equal(w, "the tokens", *r.Status.Usage.TotalTokens, 50)
			r.use(math.MaxInt64).hasReached(agentrun.MaxTreeTokens)
		},
	}.check(t)
}
