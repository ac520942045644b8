//go:build e2e

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/s3server"
)

// storeFaults breaks the bucket for one run's keys at a time, so that the cases can overlap.
func (s onS3) storeFaults(t *testing.T) {
	parallel := func(name string, test func(*testing.T, *harness.Namespace)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s.ns.For(t))
		})
	}
	for _, fault := range []storeFault{
		{s.bucket, "hanging", s3server.Hanging, "no answer in time"},
		{s.bucket, "unreachable", s3server.Unreachable, "EOF"},
		{s.bucket, "full", s3server.Full, "The bucket is full"},
	} {
		parallel(fault.name+": input waits, and a cancel works", fault.holdsInputUp)
		parallel(fault.name+": a turn waits to be stored", fault.holdsTurnUp)
		parallel(fault.name+": a replacement waits to start", fault.holdsReplacementUp)
	}
	parallel("a worker is not blamed for inputs that cannot be read", s.unreadableInputs)
	parallel("a torn object is named, and the run goes on once it is restored", s.tornObject)
	parallel("a deleted run's data is swept", s.sweep)
}

// uncarriedMessage has to go through the store. Status would carry a smaller one.
var uncarriedMessage = strings.Repeat("x", v1.MaxCarriedBytes)

type storeFault struct {
	bucket *s3server.Server
	name   string
	play   s3server.Fault
	says   string
}

func (f storeFault) holdsInputUp(t *testing.T, ns *harness.Namespace) {
	patient, cancelled := f.name+"-input", f.name+"-cancel"
	var mends []func()
	for _, name := range []string{patient, cancelled} {
		ns.Run(name, harness.Listener("first"))
		mends = append(mends, f.bucket.Break(string(ns.Await(name, harness.Waiting()).UID), f.play))
		ns.Send(name, uncarriedMessage)
	}
	run := ns.Await(patient, harness.Reason(v1.ReasonStoreUnavailable), harness.Waiting())
	expect.Text(t, "the message", run.Status.Message, f.says)
	ns.Edit(cancelled, func(spec *v1.AgentRunSpec) { spec.Cancel = v1.CancelSelf })
	mends[0]()
	ns.StopListener(patient, "first", uncarriedMessage)
	ns.Await(cancelled, harness.Phase(v1.PhaseCancelled))
	mends[1]()
}

func (f storeFault) holdsTurnUp(t *testing.T, ns *harness.Namespace) {
	name := f.name + "-turn"
	ns.Run(name, harness.Listener("first"))
	mend := f.bucket.Break(string(ns.Await(name, harness.Waiting()).UID)+"/blobs", f.play)
	ns.Send(name, "second")
	ns.Await(name, harness.Phase(v1.PhaseInProgress), activity("storing a checkpoint", f.says))
	mend()
	wantOneExecution(t, ns.StopListener(name, "first", "second"))
}

func (f storeFault) holdsReplacementUp(_ *testing.T, ns *harness.Namespace) {
	name := f.name + "-replacement"
	ns.Run(name, harness.Listener("first"))
	run := ns.Await(name, harness.Waiting())
	mend := f.bucket.Break(string(run.UID), f.play)
	ns.Delete(ns.Pod(run))
	ns.Await(name, harness.Waiting(), harness.Execution(2, v1.ExecutionStarting), activity("the transcript", f.says))
	mend()
	ns.StopListener(name, "first")
}

func activity(doing, cause string) harness.Condition {
	return harness.That(fmt.Sprintf("with %q and %q in its activity", doing, cause), func(run *v1.AgentRun) bool {
		return strings.Contains(run.Status.Activity, doing) && strings.Contains(run.Status.Activity, cause)
	})
}

func wantOneExecution(t *testing.T, run *v1.AgentRun) {
	t.Helper()
	if execution := run.Status.Execution; execution.Number != 1 {
		t.Errorf("%s lost its worker: %+v", run.Name, execution)
	}
}

func (s onS3) unreadableInputs(t *testing.T, ns *harness.Namespace) {
	ns.Run("unread", harness.Listener("first"))
	mend := s.bucket.Break(string(ns.Await("unread", harness.Waiting()).UID)+"/inbox", func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == http.MethodGet && s3server.Unreachable(w, r)
	})
	ns.Send("unread", uncarriedMessage)
	run := ns.Await("unread", harness.Turn(2), activity("keeps failing", "EOF"))
	// Past the time that a worker has to take up a turn.
	time.Sleep(time.Until(run.Status.Turn.Since.Add(33 * time.Second)))
	mend()
	wantOneExecution(t, ns.StopListener("unread", "first", uncarriedMessage))
}

// objects opens the folder of a run's objects.
func (s onS3) objects(t *testing.T, run *v1.AgentRun) *blob.Bucket {
	t.Helper()
	cluster := &corev1.Namespace{}
	s.ns.For(t).Get(metav1.NamespaceSystem, cluster)
	bucket, err := blob.OpenBucket(t.Context(), s.bucket.DirectURL())
	expect.NoError(t, err)
	return blob.PrefixedBucket(bucket, fmt.Sprintf("%s/runs/%s/%s/", cluster.UID, run.Namespace, run.UID))
}

func (s onS3) tornObject(t *testing.T, ns *harness.Namespace) {
	ns.Run("torn", harness.Listener("first"))
	run := ns.Await("torn", harness.Waiting())
	objects, last := s.objects(t, run), fmt.Sprintf("transcript/%010d", run.Status.Ledger.Segments)
	whole, err := objects.ReadAll(t.Context(), last)
	expect.NoError(t, err)
	expect.NoError(t, objects.WriteAll(t.Context(), last, whole[:len(whole)/2], nil))
	ns.Delete(ns.Pod(run))

	run = ns.Await("torn", harness.Done())
	expect.Ending(t, run, v1.PhaseError, "TranscriptDamaged", last+": it is torn or corrupt")
	expect.NoError(t, objects.WriteAll(t.Context(), last, whole, nil))
	ns.StopListener("torn", "first")
}

func (s onS3) sweep(t *testing.T, ns *harness.Namespace) {
	ns.Run("swept", harness.Listener("first"))
	run := ns.Await("swept", harness.Waiting())
	objects := s.objects(t, run)
	stored := func() bool {
		page, _, err := objects.ListPage(t.Context(), blob.FirstPageToken, 1, nil)
		expect.NoError(t, err)
		return len(page) > 0
	}
	if !stored() {
		t.Fatal("the run has nothing in the bucket")
	}
	ns.Delete(run)
	ns.Eventually("its objects are gone", func() bool { return !stored() })
}
