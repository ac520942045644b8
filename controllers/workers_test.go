package controllers_test

import (
	"context"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

func TestAChildsLastReportHasAllItsEffectsThoughTheWorkerHangsUpFirst(t *testing.T) {
	t.Parallel()
	cluster := memcluster.New(t)
	manager := cluster.NewManager()
	report := func(ctx context.Context, name string, request *pb.ReportRequest) {
		run, pod := cluster.Run(name), cluster.Pod(name)
		worker := agentrun.Worker{Run: client.ObjectKeyFromObject(run), RunUID: run.UID, PodName: pod.Name, PodUID: pod.UID}
		_, _, err := manager.Report(ctx, worker, agentrun.WorkerReport{ReportRequest: request})
		must(t, err)
	}
	for _, run := range []struct{ name, parent string }{{"p", ""}, {"p-a", "p"}} {
		cluster.Start(run.name, v1.AgentRunSpec{Prompt: "go", Parent: run.parent})
		manager.Settle()
		report(t.Context(), run.name, &pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}})
	}

	call, hangUp := context.WithCancel(t.Context())
	manager.AroundWrite = func(write func() error) error {
		defer hangUp()
		return write()
	}
	var traced v1.Phase
	manager.Trace = func(_, after *v1.AgentRun, _ time.Time) { traced = after.Status.Phase }
	report(call, "p-a", &pb.ReportRequest{LeaveIfIdle: true, Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{
		Number: 1, Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{}},
	}}})

	saved, err := manager.Store.LoadStatus(t.Context(), store.OwnerOf(cluster.Run("p-a")))
	if must(t, err); traced != v1.PhaseSuccess || saved.Status.Phase != v1.PhaseSuccess {
		t.Errorf("the tracer heard of %q and the store has %q, want the ending in both", traced, saved.Status.Phase)
	}
}
