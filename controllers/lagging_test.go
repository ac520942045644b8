package controllers_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/memcluster"
)

// stage is a cluster in memory with one manager, whose caches a test may leave behind.
type stage struct {
	*memcluster.Cluster
	t       *testing.T
	manager *memcluster.Manager
}

func newStage(t *testing.T) stage {
	cluster := memcluster.New(t)
	return stage{cluster, t, cluster.NewManager()}
}

func named(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: memcluster.Namespace, Name: name}}
}

// report stands in for a run's worker. Nothing is reconciled after it.
func (s stage) report(name string, report agentrun.Report) {
	s.t.Helper()
	s.reportDuring(s.t.Context(), name, report)
}

func (s stage) reportDuring(call context.Context, name string, report agentrun.Report) {
	s.t.Helper()
	pod := s.Pod(name)
	_, _, err := s.manager.Report(call, agentrun.Worker{Run: named(name).NamespacedName, RunUID: s.Run(name).UID, PodName: pod.Name, PodUID: pod.UID}, report)
	must(s.t, err)
}

func (s stage) working(name string, spec v1.AgentRunSpec) {
	spec.Prompt = "go"
	s.Start(name, spec)
	s.manager.Settle()
	s.report(name, agentrun.WorkerReport{ReportRequest: setupEnded})
	s.manager.Settle()
}

func (s stage) finish(name, summary string) {
	ended, _ := finishes(summary)(nil)
	ended.Number = s.Run(name).Status.Turn.Number
	s.report(name, agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: ended}}})
}

func (s stage) inputs(name string) []*pb.Input {
	run := s.Run(name)
	inputs, err := s.manager.Store.Inputs(s.t.Context(), store.OwnerOf(run), run.Status.Ledger.Inbox, 0)
	must(s.t, err)
	return inputs
}

func (s stage) sweep(m *memcluster.Manager) {
	_, err := (&controllers.SweepReconciler{Runs: m.Runs}).Reconcile(s.t.Context(), reconcile.Request{})
	must(s.t, err)
}

func TestACacheThatShowsAMessageAsNewAfterItsReceiptIsGoneDoublesNothing(t *testing.T) {
	s := newStage(t)
	s.working("p", v1.AgentRunSpec{})
	s.Tell("p", "first")
	lagging := s.NewManager()
	const more = 40
	for range more {
		s.manager.Settle()
		s.Clock.Step(time.Second)
		s.Tell("p", "more")
	}
	s.manager.Settle()
	if s.Run("p").Status.Ledger.Inbox.ReceiptsDroppedThrough == nil {
		t.Fatal("no receipt was dropped")
	}
	lagging.SyncSome(func(kind client.Object, behind int) int {
		if _, isMessage := kind.(*v1.AgentMessage); isMessage {
			return 0
		}
		return behind
	})
	if must(t, lagging.Reconcile()); len(s.inputs("p")) != more+2 {
		t.Errorf("the run has %d inputs", len(s.inputs("p")))
	}
}

func TestAChildThatEndsAndIsDeletedWhileNoManagerLeadsKeepsItsResult(t *testing.T) {
	s := newStage(t)
	s.working("p", v1.AgentRunSpec{})
	s.working("c", v1.AgentRunSpec{Parent: "p"})
	s.finish("c", "42")
	must(t, s.Delete(t.Context(), s.Run("c")))

	leader := s.NewManager()
	s.sweep(leader)
	leader.Settle()
	if inputs := s.inputs("p"); len(inputs) != 2 || inputs[1].GetPhase() != "Success" || inputs[1].GetText() != "42" {
		t.Errorf("the parent has %v", inputs)
	}
}

func TestATTLSparesATreeThatIsRevivedBeforeTheCacheKnows(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(s stage)
		kept bool
	}{
		"by a message to the root": {func(s stage) { s.Tell("p", "again") }, true},
		"by a message to a child":  {func(s stage) { s.Tell("c", "again") }, true},
		"by a new child":           {func(s stage) { s.Start("x", v1.AgentRunSpec{Parent: "c"}) }, true},
		"and no other tree":        {func(s stage) { s.Tell("q", "again"); s.Start("x", v1.AgentRunSpec{Parent: "q"}) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			s.working("p", v1.AgentRunSpec{Settings: v1.Settings{TTLSecondsAfterDone: new(int32(60))}})
			s.working("c", v1.AgentRunSpec{Parent: "p"})
			s.finish("p", "done")
			s.finish("c", "done")
			s.manager.Settle()
			s.Clock.Step(time.Hour)
			c.act(s)
			if must(t, s.manager.Reconcile()); (s.Run("p") != nil) != c.kept {
				t.Errorf("the root is %v", s.Run("p"))
			}
		})
	}
}

type countingReader struct {
	client.Reader
	reads int
}

func (c *countingReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	c.reads++
	return c.Reader.Get(ctx, key, object, options...)
}

func (c *countingReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	c.reads++
	return c.Reader.List(ctx, list, options...)
}

func TestDeletingATreesLastMessageCostsLaterWakesNoLiveRead(t *testing.T) {
	s := newStage(t)
	s.working("p", v1.AgentRunSpec{})
	s.working("c", v1.AgentRunSpec{Parent: "p"})
	s.Tell("c", "hello")
	message := memcluster.All[*v1.AgentMessage](s.Cluster)[0]
	s.report("p", agentrun.SentReport(message))
	must(t, s.Delete(t.Context(), message))
	s.manager.Settle()

	live := &countingReader{Reader: s.manager.Live}
	s.manager.Live = live
	s.Tell("p", "wake")
	if s.manager.Settle(); live.reads > 0 || len(s.inputs("p")) != 2 {
		t.Errorf("%d inputs took %d live reads", len(s.inputs("p")), live.reads)
	}
}

// hangingBucket never answers a read of a transcript.
type hangingBucket struct {
	store.Bucket
	hanging chan struct{}
}

func (b hangingBucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if !strings.Contains(key, "/transcript/") {
		return b.Bucket.Open(ctx, key)
	}
	b.hanging <- struct{}{}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAHandoffsCopyHoldsUpNoCancel(t *testing.T) {
	s := newStage(t)
	s.working("source", v1.AgentRunSpec{})
	segment, err := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: 1}}}}})
	must(t, err)
	must(t, s.manager.Store.AppendSegment(t.Context(), store.OwnerOf(s.Run("source")), 1, segment))
	bucket := hangingBucket{s.Bucket, make(chan struct{}, 8)}
	s.manager.Store = store.New(bucket, "cluster", store.Limits{})
	s.Start("p", v1.AgentRunSpec{Handoff: &v1.Handoff{FromRun: "source"}})
	s.manager.Sync()

	copied := make(chan error)
	go func() {
		_, err := (&controllers.HandoffReconciler{Runs: s.manager.Runs}).Reconcile(t.Context(), named("p"))
		copied <- err
	}()
	<-bucket.hanging
	s.Cancel("p", v1.CancelSelf)
	s.manager.Sync()
	_, err = (&controllers.RunReconciler{Runs: s.manager.Runs}).Reconcile(t.Context(), named("p"))
	must(t, err)
	must(t, <-copied)
	if status := s.Run("p").Status; status.Phase != v1.PhaseCancelled || len(bucket.hanging) > 0 {
		t.Errorf("the run is %s after %d more reads of its source", status.Phase, len(bucket.hanging))
	}
}

func TestASmallInputWakesARunWithOneWriteAndLeavesItsStatusLater(t *testing.T) {
	t.Parallel()
	c := memcluster.New(t)
	m := c.NewManager()
	c.Start("a", v1.AgentRunSpec{})
	m.Settle()
	c.Tell("a", "hello")
	m.Sync()
	writes := 0
	m.AroundWrite = func(write func() error) error { writes++; return write() }
	_, err := (&controllers.RunReconciler{Runs: m.Runs}).Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(c.Run("a"))})
	must(t, err)
	expect.Equal(t, "the writes", writes, 1)

	m.Settle()
	c.Cancel("a", v1.CancelSelf)
	m.Settle()
	expect.Equal(t, "what status carries", c.Run("a").Status.Ledger.Inbox.Carried, nil)
	expect.Equal(t, "the stored input", stage{t: t, Cluster: c, manager: c.NewManager()}.inputs("a")[0].GetText(), "hello")
}
