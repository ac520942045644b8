package controllers_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

// The play is a tree of three levels, with a question, messages both ways, waits
// of both kinds, a done child that is brought back, a cancel and a watchdog.
func scripts() map[string]*script {
	all := &pb.WaitForEvents{Until: pb.WaitForEvents_UNTIL_ALL_CHILDREN}
	return map[string]*script{
		"p": {
			spawns("a"), spawns("b"), awaits("p-a Blocked which?", nil), sends("a", "this"), awaits("user hint", nil),
			awaits("p-b Cancelled spec.cancel was set", nil), awaits("p-a Success a", all),
			awaits("timeout", &pb.WaitForEvents{IdleTimeoutSeconds: new(int64(10))}), finishes("p"),
		},
		"p-a": {
			asks("which?"), spawns("x"), spawns("y"), awaits("p-a-x Success x", all), sends("x", "again"), awaits("p-a-x Success xx", all),
			sends("parent", "one"), sends("parent", "two"), finishes("a"),
		},
		"p-a-x": {finishes("x"), finishes("xx")},
		"p-a-y": {finishes("y")},
		"p-b":   {sends("parent", "up"), awaits("what never comes", nil)},
	}
}

// outcome is what the play must end with. Inputs are in order for each sender.
var outcome = map[string]struct {
	phase  v1.Phase
	inputs []string
	// turns is 0 where it depends on what arrives together.
	turns int32
}{
	"p": {v1.PhaseSuccess, []string{
		"p-a Blocked which?", "p-a one", "p-a two", "p-a Success a", "p-b up", "p-b Cancelled spec.cancel was set", "prompt go", "timeout", "user hint",
	}, 0},
	"p-a":   {v1.PhaseSuccess, []string{"p this", "p-a-x Success x", "p-a-x Success xx", "p-a-y Success y", "prompt go"}, 4},
	"p-a-x": {v1.PhaseSuccess, []string{"p-a again", "prompt go"}, 2},
	"p-a-y": {v1.PhaseSuccess, []string{"prompt go"}, 1},
	"p-b":   {v1.PhaseCancelled, []string{"prompt go"}, 1},
}

// play acts as the kubelet, the user and the scheduler of everything else. Its seed settles every choice.
type play struct {
	*memcluster.Cluster
	t        *testing.T
	random   *rand.Rand
	managers []*memcluster.Manager
	// stale has the caches lag, each by itself.
	stale           bool
	scripts         map[string]*script
	started         map[types.UID]bool
	workers         []func() (struct{}, bool)
	scriptedWorkers []*scriptedWorker
	hinted          bool
	// wasRestored is set once the runs have been created anew, and so have had more pods.
	wasRestored bool
}

func newPlay(t *testing.T, seed uint64) *play {
	p := &play{Cluster: memcluster.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), stale: seed > 0, scripts: scripts(), started: map[types.UID]bool{}}
	p.Start("p", v1.AgentRunSpec{Prompt: "go"})
	return p
}

func (p *play) anyManager() *memcluster.Manager {
	m := p.managers[p.random.IntN(len(p.managers))]
	m.SyncSome(func(_ client.Object, behind int) int {
		if p.stale && p.random.IntN(4) > 0 {
			return p.random.IntN(behind/2 + 1)
		}
		return behind
	})
	return m
}

func (p *play) round() {
	// A reconcile that fails is tried again in the next round.
	_ = p.anyManager().Reconcile()
	for _, pod := range memcluster.All[*corev1.Pod](p.Cluster) {
		if !p.started[pod.UID] {
			worker := &scriptedWorker{
				t: p.t, script: p.scripts[pod.Labels[v1.RunLabel]], headers: p.Credentials(pod, workerpod.TokenAudience),
				gateway: func() http.Handler { return p.anyManager().Gateway },
			}
			step, stop := iter.Pull(worker.run)
			p.t.Cleanup(stop)
			p.started[pod.UID], p.workers = true, append(p.workers, step)
			p.scriptedWorkers = append(p.scriptedWorkers, worker)
		}
	}
	for _, step := range p.workers {
		for range 1 + p.random.IntN(3) {
			step()
		}
	}
	if p.stale {
		// A policy engine labels each message at some moment.
		for _, message := range memcluster.All[*v1.AgentMessage](p.Cluster) {
			if message.Labels == nil && p.random.IntN(2) == 0 {
				labelled := message.DeepCopy()
				labelled.Labels = map[string]string{"seen": "yes"}
				must(p.t, p.Patch(p.t.Context(), labelled, client.MergeFrom(message)))
			}
		}
	}
	if !p.hinted && p.Run("p").Status.Wait != nil {
		p.hinted = true
		p.Tell("p", "hint")
	}
	if b := p.Run("p-b"); b != nil && b.Status.Wait != nil && b.Spec.Cancel == "" {
		p.Cancel("p-b", v1.CancelSelf)
	}
}

// perform plays to the end. Time passes only for the watchdog's sake, so nothing else can rely on a timer.
func (p *play) perform(afterRound func()) {
	for rounds := 0; !p.Run("p").Status.Phase.Done(); rounds++ {
		if rounds == 500 || p.t.Failed() {
			p.t.Fatalf("the play is stuck, with the root %s: %s", p.Run("p").Status.Phase, p.Run("p").Status.Message)
		}
		p.round()
		afterRound()
		if deadline := p.Run("p").Status.WatchdogDeadline; deadline != nil && deadline.Sub(p.Clock.Now()) < time.Minute {
			p.Clock.SetTime(deadline.Time)
		}
	}
	last := p.NewManager()
	last.Settle()
	p.checkRuns(last.Store)
	p.checkObjects()
}

func (p *play) checkRuns(storage *store.Store) {
	for _, run := range memcluster.All[*v1.AgentRun](p.Cluster) {
		var entries []*pb.Entry
		for segment, err := range storage.Segments(p.t.Context(), store.OwnerOf(run), 0, run.Status.Ledger.Segments) {
			must(p.t, err)
			entries = append(entries, segment.GetEntries()...)
		}
		inputs, want := inputsOf(entries), outcome[run.Name]
		slices.SortStableFunc(inputs, func(a, b string) int { return cmp.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
		turns := cmp.Or(want.turns, turnsOf(entries))
		if run.Status.Phase != want.phase || !slices.Equal(inputs, want.inputs) || turnsOf(entries) != turns || run.Status.Turn.Number != turns {
			p.t.Errorf("%s is %s after %d turns with %q, want %v", run.Name, run.Status.Phase, turnsOf(entries), inputs, want)
		}
		if inbox := run.Status.Ledger.Inbox; inbox.Accepted != int64(len(inputs)) {
			p.t.Errorf("%s accepted %d inputs, and its transcript has %d", run.Name, inbox.Accepted, len(inputs))
		}
	}
}

func (p *play) checkObjects() {
	messages, root := memcluster.All[*v1.AgentMessage](p.Cluster), p.Run("p").Status
	for _, message := range messages {
		if message.Status.Phase != v1.MessageDelivered || len(message.OwnerReferences) != 1 {
			p.t.Errorf("the message %q is %+v, with %d owners", message.Spec.Text, message.Status, len(message.OwnerReferences))
		}
	}
	if len(p.started) != 7 && !p.wasRestored {
		p.t.Errorf("the play had %d pods, want 7", len(p.started))
	}
	got := fmt.Sprintf("%d runs, %d messages, %s children done, tree %s",
		len(memcluster.All[*v1.AgentRun](p.Cluster)), len(messages), root.ChildrenDone, root.TreePhase)
	if want := "5 runs, 6 messages, 2/2 children done, tree Cancelled"; got != want {
		p.t.Errorf("the play ended with %s, want %s", got, want)
	}
}

var errCrashed = errors.New("the manager has crashed")

// crashAfter performs the play with a manager that stops after so many writes,
// before it learns of the last. It reports whether the play had that many.
func crashAfter(t *testing.T, seed uint64, writes int) (crashed bool) {
	p := newPlay(t, seed)
	doomed := p.NewManager()
	p.managers = []*memcluster.Manager{doomed}
	doomed.AroundWrite = func(write func() error) error {
		if crashed {
			return errCrashed
		}
		if err := write(); err != nil {
			return err
		}
		if writes--; writes == 0 {
			crashed = true
			return errCrashed
		}
		return nil
	}
	p.perform(func() {
		if crashed && p.managers[0] == doomed {
			p.managers[0] = p.NewManager()
		}
	})
	return crashed
}

func TestAManagerThatCrashesAfterAnyOneWriteLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	points := 0
	for seed, caches := range []string{"fresh caches", "stale caches"} {
		for writes, crashed := 1, true; crashed; writes++ {
			crashed = false
			if !t.Run(fmt.Sprintf("%s, write %d", caches, writes), func(t *testing.T) { crashed = crashAfter(t, uint64(seed), writes) }) {
				return
			}
			if crashed {
				points++
			}
		}
	}
	t.Logf("tried %d crash points", points)
	// Far fewer would mean that writes no longer pass through the hook that crashes.
	if points < 400 {
		t.Errorf("the play has only %d crash points", points)
	}
}

// Both replicas reconcile, as an old and a new leader may for a moment, and one
// often gets in between the other's decision and its write.
func TestTwoReplicasThatRaceOnOneStoreLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newPlay(t, seed)
			p.managers = []*memcluster.Manager{p.NewManager(), p.NewManager()}
			overtaking := false
			for i, m := range p.managers {
				m.AroundWrite = func(write func() error) error {
					if other := p.managers[1-i]; !overtaking && p.random.IntN(4) == 0 {
						overtaking = true
						other.Sync()
						_ = other.Reconcile()
						overtaking = false
					}
					return write()
				}
			}
			p.perform(func() {})
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
