package controllers_test

import (
	"context"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestAChildsLastReportHasAllItsEffectsThoughTheWorkerHangsUpFirst(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.working("p", v1.AgentRunSpec{})
	s.working("p-a", v1.AgentRunSpec{Parent: "p"})

	call, hangUp := context.WithCancel(t.Context())
	s.manager.AroundWrite = func(write func() error) error {
		defer hangUp()
		return write()
	}
	var traced v1.Phase
	s.manager.Trace = func(_, after *v1.AgentRun, _ time.Time) { traced = after.Status.Phase }
	s.reportDuring(call, "p-a", agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{LeaveIfIdle: true, Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{
		Number: 1, Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{}},
	}}}})

	saved, err := s.manager.Store.LoadStatus(t.Context(), store.OwnerOf(s.Run("p-a")))
	if must(t, err); traced != v1.PhaseSuccess || saved.Status.Phase != v1.PhaseSuccess {
		t.Errorf("the tracer heard of %q and the store has %q, want the ending in both", traced, saved.Status.Phase)
	}
}
