package controllers_test

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

func TestAPodIsMarkedApartFromItsRunsReconcileUnlessAWakeComesFirst(t *testing.T) {
	t.Parallel()
	for woken, want := range map[bool]string{false: "true", true: "false"} {
		s := newStage(t)
		mark := func() string { return s.Pod("a").Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] }
		s.working("a", v1.AgentRunSpec{})
		wait := &pb.ToolCall{Variant: &pb.ToolCall_WaitForEvents{WaitForEvents: &pb.WaitForEvents{}}}
		s.report("a", agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{
			Number: 1, Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: wait}},
		}}}})
		s.manager.Settle()
		s.Clock.Step(time.Minute)

		var queued []reconcile.Request
		runs := controllers.RunReconciler{Runs: s.manager.Runs, MarkLater: func(run reconcile.Request) { queued = append(queued, run) }}
		_, err := runs.Reconcile(t.Context(), named("a"))
		must(t, err)
		expect.Equal(t, "the queue", queued, []reconcile.Request{named("a")})
		expect.Equal(t, "the mark while it is queued", mark(), "false")

		if woken {
			s.Tell("a", "go on")
			s.manager.Sync()
		}
		_, err = (&controllers.EvictionReconciler{Runs: s.manager.Runs}).Reconcile(t.Context(), named("a"))
		must(t, err)
		expect.Equal(t, "the mark", mark(), want)
	}
}
