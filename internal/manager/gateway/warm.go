package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// WarmPods is the gateway's way to the workers that have no run yet.
type WarmPods interface {
	AuthorizeWarm(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error)
	AwaitRun(ctx context.Context, worker agentrun.Worker) (agentrun.Worker, error)
	IsPreparing(ctx context.Context, pod types.NamespacedName) (bool, error)
}

// preparingProcedures are all that a warm worker may call before AwaitRun.
var preparingProcedures = []string{
	agentrunv1connect.WorkerServiceGetConfigProcedure,
	agentrunv1connect.WorkerServiceFindPreparedProcedure, agentrunv1connect.WorkerServiceSharePreparedProcedure,
	agentrunv1connect.WorkerServicePutBlobProcedure, agentrunv1connect.WorkerServiceGetBlobProcedure,
}

// serveWarm serves a worker that names no run.
func (g guard) serveWarm(w http.ResponseWriter, r *http.Request, worker agentrun.Worker) (err error) {
	warm := &caller{Worker: worker}
	switch {
	case r.URL.Path == agentrunv1connect.WorkerServiceAwaitRunProcedure:
	case slices.Contains(preparingProcedures, r.URL.Path):
		warm.run, err = g.runs.AuthorizeWarm(r.Context(), worker)
	default:
		err = agentrun.ErrNotCurrent
	}
	if err == nil {
		err = rpc.RequireBinary(r)
	}
	if err == nil {
		g.next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, warm)))
	}
	return err
}

func (c caller) isWarm() bool { return c.Run.Name == "" }

func (s service) AwaitRun(ctx context.Context, _ *connect.Request[pb.AwaitRunRequest]) (*connect.Response[pb.AwaitRunResponse], error) {
	warm := callerOf(ctx)
	if !warm.isWarm() {
		return nil, refuse(errors.New("this worker has its run"))
	}
	worker, err := s.Runs.AwaitRun(ctx, warm.Worker)
	if err != nil {
		return nil, err
	}
	run, err := s.Runs.Authorize(ctx, worker)
	if err != nil {
		return nil, err
	}
	// The run's checkpoints will build on what the pod has prepared, unless it brings one.
	if startsFromAClone(run) && run.Status.Settings.Workspace != nil {
		if err := s.Store.Inherit(ctx, store.Owner{Namespace: run.Namespace, UID: worker.PodUID}, caller{worker, run}.tree()); err != nil {
			return nil, err
		}
	}
	return connect.NewResponse(&pb.AwaitRunResponse{RunName: run.Name, RunUid: string(run.UID), IdleOnCompleteSeconds: workerpod.IdleSeconds(run)}), nil
}
