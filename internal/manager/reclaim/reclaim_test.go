package reclaim_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/reclaim"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var (
	tree   = store.Owner{Namespace: "team", UID: "p"}
	limits = store.Limits{Transcript: 1 << 20, TreeFiles: 1 << 20}
)

// world is a tree whose root is "p", with workers that are played by the test.
type world struct {
	t        *testing.T
	bucket   store.Bucket
	store    *store.Store
	cache    *runcache.Cache
	clock    *clocktesting.FakeClock
	leader   *reclaim.Reclaimer
	segments map[string]int64
	version  int
}

func newWorld(t *testing.T) *world {
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	w := &world{
		t: t, bucket: bucket, store: store.New(bucket, "cluster", limits), cache: runcache.New(),
		clock: clocktesting.NewFakeClock(time.Now()), segments: map[string]int64{},
	}
	w.must(err)
	w.leader = reclaim.New(w.cache, w.store, w.clock)
	w.start("p", "", "")
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) edit(name string, change func(*v1.AgentRun)) {
	run := w.cache.Get(types.NamespacedName{Namespace: "team", Name: name}).DeepCopy()
	if run == nil {
		run = &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name)}}
	}
	change(run)
	w.version++
	run.ResourceVersion = strconv.Itoa(w.version)
	w.cache.Set(run)
}

func (w *world) start(name, parent, base string) {
	w.edit(name, func(run *v1.AgentRun) {
		run.Spec.Parent = parent
		run.Status = v1.AgentRunStatus{
			Phase: v1.PhaseWaitingForEvents, Settings: &v1.Settings{}, Ledger: v1.Ledger{RootUID: "p", BaseCheckpoint: base},
			Execution: &v1.Execution{State: v1.ExecutionRunning, Since: metav1.NewTime(w.clock.Now())},
		}
	})
	if parent != "" {
		w.edit(parent, func(run *v1.AgentRun) { run.Status.Children = append(run.Status.Children, v1.Child{Name: name}) })
	}
	w.append(name, &pb.Entry{Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: &pb.ExecutionStarted{Version: "1"}}})
}

func (w *world) endWorker(name string) {
	w.edit(name, func(run *v1.AgentRun) { run.Status.Execution.State = v1.ExecutionEnded })
}

func (w *world) put(message proto.Message) string {
	data, err := proto.Marshal(message)
	w.must(err)
	id, err := w.store.PutBlob(w.t.Context(), tree, bytes.NewReader(data))
	w.must(err)
	return id
}

// upload stores a checkpoint that adds a pack to those of another, or starts afresh.
func (w *world) upload(on string, merged ...*pb.MergeLog_Child) string {
	manifest := &pb.CheckpointManifest{FormatVersion: 1}
	if on != "" {
		var err error
		manifest, err = w.store.Manifest(w.t.Context(), tree, on)
		w.must(err)
	}
	if len(merged) > 0 {
		manifest.MergeLog = w.put(&pb.MergeLog{Children: merged})
	}
	manifest.Packs = append(manifest.Packs, &pb.CheckpointManifest_Pack{Blob: w.put(&pb.Notice{Text: rand.Text()})})
	return w.put(manifest)
}

func (w *world) append(name string, entries ...*pb.Entry) {
	data, err := proto.Marshal(&pb.Segment{Entries: entries})
	w.segments[name]++
	w.must(errors.Join(err, w.store.AppendSegment(w.t.Context(), store.Owner{Namespace: "team", UID: types.UID(name)}, w.segments[name], data)))
}

func (w *world) record(name, checkpoint string) string {
	w.append(name, &pb.Entry{Kind: &pb.Entry_Checkpoint{Checkpoint: &pb.Checkpoint{Id: checkpoint}}})
	return checkpoint
}

// save is a worker's whole step: it uploads, records and reports.
func (w *world) save(name, on string, merged ...*pb.MergeLog_Child) string {
	checkpoint := w.record(name, w.upload(on, merged...))
	w.edit(name, func(run *v1.AgentRun) {
		run.Status.Ledger.Checkpoint, run.Status.Ledger.Segments = checkpoint, w.segments[name]
	})
	return checkpoint
}

func (w *world) visit() {
	w.t.Helper()
	w.clock.Step(time.Second)
	_, err := w.leader.Visit(w.t.Context(), tree, true)
	w.must(err)
}

// leaves visits the tree, and checks that these checkpoints are whole and that nothing else is left.
func (w *world) leaves(checkpoints ...string) {
	w.t.Helper()
	w.visit()
	left, err := w.store.Blobs(w.t.Context(), tree)
	w.must(err)
	for _, checkpoint := range checkpoints {
		for _, id := range w.whole(checkpoint) {
			delete(left, id)
		}
	}
	if len(left) > 0 {
		w.t.Fatalf("%d needless blobs are left", len(left))
	}
}

func (w *world) whole(checkpoint string) []string {
	w.t.Helper()
	manifest, err := w.store.Manifest(w.t.Context(), tree, checkpoint)
	w.must(err)
	ids := []string{checkpoint}
	if log := manifest.GetMergeLog(); log != "" {
		ids = append(ids, log)
	}
	for _, pack := range manifest.GetPacks() {
		ids = append(ids, pack.GetBlob())
	}
	for _, id := range ids {
		w.must(w.store.CopyBlob(w.t.Context(), tree, id, io.Discard))
	}
	return ids
}

func TestFreeing(t *testing.T) {
	for name, check := range map[string]func(w *world){
		"keeps only the latest checkpoint, with the packs that it builds on": func(w *world) {
			w.save("p", w.save("p", ""))
			w.leaves(w.save("p", w.save("p", "")))
		},
		"keeps what the status names, and all that was recorded after it": func(w *world) {
			w.save("p", "")
			w.leaves(w.save("p", ""), w.record("p", w.upload("")), w.record("p", w.upload("")))
		},
		"keeps what a worker has not recorded yet, however long it lives, and frees it afterwards": func(w *world) {
			latest, unrecorded := w.save("p", ""), w.upload("")
			w.clock.Step(48 * time.Hour)
			w.leaves(latest, unrecorded)
			w.endWorker("p")
			w.leaves(latest)
		},
		"keeps what a crashed worker recorded and never reported": func(w *world) {
			reported := w.save("p", "")
			w.leaves(reported)
			recorded := w.record("p", w.upload(""))
			w.endWorker("p")
			w.clock.Step(48 * time.Hour)
			w.leaves(reported, recorded)
		},
		"keeps the files that a child started from, until it is deleted": func(w *world) {
			base := w.save("p", "")
			w.start("c", "p", base)
			latest := w.save("p", "")
			w.leaves(base, latest, w.save("c", ""))
			w.cache.Delete(types.NamespacedName{Namespace: "team", Name: "c"})
			w.edit("p", func(run *v1.AgentRun) { run.Status.Children = nil })
			w.endWorker("p")
			w.clock.Step(2 * time.Hour)
			w.leaves(latest)
		},
		"keeps a child's files while they are merged, and then as the base of the next merge": func(w *world) {
			w.start("c", "p", "")
			merged := w.save("c", "")
			w.must(w.store.AddPin(w.t.Context(), tree, store.Pin{Reader: "p", Turn: 1, Checkpoint: merged}))
			later := w.save("c", "")
			w.leaves(merged, later)
			w.append("p", &pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: &pb.TurnEnded{Number: 1}}})
			w.leaves(merged, later, w.save("p", "", &pb.MergeLog_Child{Name: "c", MergedCheckpoint: merged}))
			w.leaves(later, w.save("p", "", &pb.MergeLog_Child{Name: "c", MergedCheckpoint: later}))
		},
		"keeps an agent's latest session beside the workspace": func(w *world) {
			var session string
			for range 2 {
				session = w.upload("")
				w.append("p", &pb.Entry{Kind: &pb.Entry_SessionCheckpoint{SessionCheckpoint: &pb.SessionCheckpoint{Files: &pb.Checkpoint{Id: session}}}})
			}
			w.leaves(session, w.save("p", ""))
		},
		"waits for a spawn to create its child, and for that to start": func(w *world) {
			w.edit("p", func(run *v1.AgentRun) { run.Status.Children = []v1.Child{{Name: "c"}} })
			old, latest := w.save("p", ""), w.save("p", "")
			w.leaves(old, latest)
			w.edit("c", func(run *v1.AgentRun) { run.Spec.Parent = "p" })
			w.leaves(old, latest)
		},
		"waits for a handoff's copy": func(w *world) {
			w.edit("copy", func(run *v1.AgentRun) { run.Spec.Handoff = &v1.Handoff{FromRun: "p"} })
			w.leaves(w.save("p", ""), w.save("p", ""))
		},
		"waits for a worker to end that may store a pack twice": func(w *world) {
			w.append("p", &pb.Entry{Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: &pb.ExecutionStarted{}}})
			old, latest := w.save("p", ""), w.save("p", "")
			w.leaves(old, latest)
			w.endWorker("p")
			w.leaves(latest)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(newWorld(t))
		})
	}
}

var errCrash = errors.New("the manager crashed")

// crashing fails all writes but the first few.
type crashing struct {
	store.Bucket
	writes *int
}

func (c crashing) Create(ctx context.Context, key string, content io.Reader) error {
	if *c.writes--; *c.writes < 0 {
		return errCrash
	}
	return c.Bucket.Create(ctx, key, content)
}

func (c crashing) Remove(ctx context.Context, key string) error {
	if *c.writes--; *c.writes < 0 {
		return errCrash
	}
	return c.Bucket.Remove(ctx, key)
}

func TestACrashAtAnyWriteLosesNothingAndTheNextManagerFinishes(t *testing.T) {
	for writes, crashed := 0, true; crashed; writes++ {
		w := newWorld(t)
		var latest string
		for range 4 {
			latest = w.save("p", w.save("p", ""))
		}
		transcript := func() string {
			var text strings.Builder
			for segment, err := range w.store.Segments(t.Context(), tree, 0, 0) {
				w.must(err)
				data, _ := proto.Marshal(segment)
				fmt.Fprintf(&text, "%x\n", data)
			}
			return text.String()
		}
		before := transcript()

		_, err := reclaim.New(w.cache, store.New(crashing{w.bucket, new(writes)}, "cluster", limits), w.clock).Visit(t.Context(), tree, true)
		if crashed = errors.Is(err, errCrash); !crashed {
			w.must(err)
		}
		w.whole(latest)
		between := transcript()
		w.leaves(latest)
		singles, err := w.bucket.List(t.Context(), "cluster/runs/team/p/transcript")
		if w.must(err); between != before || transcript() != before || len(singles) != 1 {
			t.Fatalf("after a crash at write %d, the transcript has changed or has %d single segments", writes, len(singles))
		}
	}
}
