//go:build e2e

package faults

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// freezeWithTurnDue stops a waiting listener's worker, and then sends it a message.
func freezeWithTurnDue(t *testing.T, ns *harness.Namespace, policy v1.WorkerLossPolicy) *corev1.Pod {
	t.Helper()
	spec := harness.Listener("first")
	spec.OnWorkerLoss = policy
	// The kubelet would otherwise race the operator to it, and kill it before it can thaw.
	spec.PodTemplate = podTemplate(`{"spec":{"terminationGracePeriodSeconds":180,"containers":[{"name":"worker","livenessProbe":null}]}}`)
	ns.Run("a", spec)
	pod := ns.Pod(ns.Await("a", harness.Waiting()))
	signal(t, ns, pod, "STOP")
	ns.Send("a", "second")
	return pod
}

func TestAWorkerThatLeavesItsTurnFor30SecondsIsReplacedAndCanWriteNothingWhenItThaws(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	frozen := freezeWithTurnDue(t, ns, v1.WorkerLossReplace)
	due := ns.Await("a", harness.Turn(2)).Status.Turn.Since

	run := ns.Await("a", running(2), harness.Waiting())
	expect.Text(t, "execution.loss", run.Status.Execution.Loss, "did not take up its turn")
	if waited := run.Status.Execution.Since.Sub(due.Time); waited < 30*time.Second {
		t.Errorf("the worker was replaced after %s", waited)
	}

	before := ns.Transcript(run.Name)
	signal(t, ns, frozen, "CONT")
	ns.Eventually("the old worker has left", func() bool { return !ns.Get(frozen.Name, &corev1.Pod{}) })
	if after := ns.Transcript(run.Name); len(after) != len(before) {
		t.Errorf("the old worker added to the transcript: %v", after[len(before):])
	}
	if run = ns.StopListener("a", "first", "second"); run.Status.Execution.Number != 2 {
		t.Errorf("the old worker cost the new one its place: %+v", run.Status.Execution)
	}
}

func TestUnderEndAWorkerThatLeavesItsTurnFor30SecondsCancelsItsRun(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	frozen := freezeWithTurnDue(t, ns, v1.WorkerLossEnd)

	run := ns.Await("a", harness.Done())
	expect.Ending(t, run, v1.PhaseCancelled, v1.ReasonIdleTimeout)
	signal(t, ns, frozen, "CONT")
	ns.Eventually("the old worker has left", func() bool { return !ns.Get(frozen.Name, &corev1.Pod{}) })
	if slices.ContainsFunc(ns.Transcript(run.Name), func(entry *pb.Entry) bool { return entry.GetToolResult() != nil }) {
		t.Error("the open call has a result before a message has brought the run back")
	}
	ns.StopListener("a", "first", "second")
}
