package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (s service) FindPrepared(ctx context.Context, request *connect.Request[pb.FindPreparedRequest]) (*connect.Response[pb.FindPreparedResponse], error) {
	caller, asked := callerOf(ctx), request.Msg
	mayShare := asked.GetFresh() && startsFromAClone(caller.run)
	image, guessed := caller.run.Status.Settings.Image, false
	if asked.GetKind() == pb.FindPreparedRequest_KIND_INSTALL {
		var err error
		if image, guessed, err = s.imageDigest(ctx, caller); err != nil || image == "" || guessed && !mayShare {
			return connect.NewResponse(&pb.FindPreparedResponse{}), err
		}
	}
	recipe, err := recipeOf(caller.run, asked.GetKind(), image)
	if err != nil {
		return nil, err
	}
	found := &pb.FindPreparedResponse{State: pb.FindPreparedResponse_STATE_ALONE}
	if mayShare {
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(recipe+asked.GetKeyFiles())))
		if found, err = s.findGeneration(ctx, caller, key, asked.GetBroken(), guessed); err != nil {
			return nil, err
		}
	}
	found.Recipe = recipe
	return connect.NewResponse(found), nil
}

// startsFromAClone reports whether no agent, and no person, can have touched the files of a run's worker.
func startsFromAClone(run *v1.AgentRun) bool {
	return run.Status.Execution.State == v1.ExecutionStarting && run.Spec.Handoff == nil && agentrun.LatestCheckpoint(run) == ""
}

// lastDigests holds what each image turned out to be, the last time.
var lastDigests = lru.New(256)

// imageDigest returns what the agent's container runs. Until the kubelet has said so, that is a guess, or empty.
func (s service) imageDigest(ctx context.Context, caller *caller) (digest string, guessed bool, err error) {
	var pod corev1.Pod
	err = s.Live.Get(ctx, caller.key(caller.PodName), &pod)
	image := caller.key(caller.run.Status.Settings.Image)
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == workerpod.AgentContainer && container.State.Running != nil {
			digest = cmp.Or(container.ImageID, container.Image)
			lastDigests.Add(image, digest)
			return digest, false, err
		}
	}
	last, _ := lastDigests.Get(image)
	digest, _ = last.(string)
	return digest, true, err
}

// recipeOf hashes what the outcome depends on. The Secrets' names keep it from a run with other
// credentials, and the refs keep what a branch's code has made from any other branch.
func recipeOf(run *v1.AgentRun, kind pb.FindPreparedRequest_Kind, image string) (string, error) {
	settings := run.Status.Settings
	workspace := cmp.Or(settings.Workspace, &v1.Workspace{})
	inputs := v1.Settings{Image: image, Workspace: &v1.Workspace{Repositories: agentrun.Clones(settings)}}
	// A pod's template can mount credentials, and change what git does.
	inputs.Env, inputs.EnvFrom, inputs.PodTemplate, inputs.ServiceAccountName = settings.Env, settings.EnvFrom, settings.PodTemplate, settings.ServiceAccountName
	var branch string
	if kind == pb.FindPreparedRequest_KIND_INSTALL {
		inputs.Workspace.Install, inputs.Network = workspace.Install, settings.Network
		if subject := agentrun.SubjectOf(run); subject != nil {
			branch = subject.Branch
		}
	}
	encoded, err := json.Marshal(inputs)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(encoded, "%d %s", kind, branch))), err
}

// findGeneration lets nobody build under a key that is guessed.
func (s service) findGeneration(ctx context.Context, caller *caller, key, broken string, guessed bool) (*pb.FindPreparedResponse, error) {
	generations, err := s.Store.Generations(ctx, caller.run.Namespace, key)
	if err != nil {
		return nil, err
	}
	latest := store.Generation{Namespace: caller.run.Namespace, Key: key}
	for _, generation := range generations {
		latest.Number = max(latest.Number, generation.Number)
	}
	if latest.ID() == broken {
		if err := s.Store.Retire(ctx, latest); err != nil {
			return nil, err
		}
	}
	state, err := s.Store.ReadGeneration(ctx, latest)
	switch {
	case err != nil:
		return nil, err
	case guessed && (state.Expired(time.Now()) || !state.Shared()):
		return &pb.FindPreparedResponse{}, nil
	case state.Expired(time.Now()):
	case state.Prepared != nil && !state.Shared():
		return &pb.FindPreparedResponse{State: pb.FindPreparedResponse_STATE_ALONE}, nil
	case state.Prepared != nil:
		prepared, err := s.Store.UsePrepared(ctx, caller.tree(), latest)
		if prepared == nil {
			return &pb.FindPreparedResponse{}, err
		}
		return &pb.FindPreparedResponse{State: pb.FindPreparedResponse_STATE_READY, Id: latest.ID(), Prepared: prepared}, nil
	case state.Lease.GetPodName() == caller.PodName:
		return &pb.FindPreparedResponse{State: pb.FindPreparedResponse_STATE_BUILD, Id: latest.ID()}, nil
	default:
		if building, err := s.isBuilding(ctx, caller, state.Lease); building || err != nil {
			return &pb.FindPreparedResponse{Builder: cmp.Or(state.Lease.GetRunName(), state.Lease.GetPodName())}, err
		}
	}
	latest.Number++
	if taken, err := s.Store.TakeLease(ctx, latest, &pb.PreparedLease{RunName: caller.run.Name, PodName: caller.PodName}); !taken {
		return &pb.FindPreparedResponse{}, err
	}
	return &pb.FindPreparedResponse{State: pb.FindPreparedResponse_STATE_BUILD, Id: latest.ID()}, nil
}

// isBuilding reports whether a lease's pod is still setting up. Only a live read may say that it is not.
func (s service) isBuilding(ctx context.Context, caller *caller, lease *pb.PreparedLease) (bool, error) {
	if lease.GetRunName() == "" {
		return s.Runs.IsPreparing(ctx, caller.key(lease.GetPodName()))
	}
	builds := func(run *v1.AgentRun) bool {
		return run != nil && run.Status.Execution != nil &&
			run.Status.Execution.PodName == lease.GetPodName() && run.Status.Execution.State == v1.ExecutionStarting
	}
	if builds(s.Runs.Cached(caller.key(lease.GetRunName()))) {
		return true, nil
	}
	run, err := s.Runs.Lookup(ctx, caller.key(lease.GetRunName()))
	return builds(run), err
}

func (s service) SharePrepared(ctx context.Context, request *connect.Request[pb.SharePreparedRequest]) (*connect.Response[pb.SharePreparedResponse], error) {
	caller := callerOf(ctx)
	run := caller.run
	if !caller.isWarm() {
		var err error
		if run, err = s.Runs.Fresh(ctx, caller.Worker); err != nil {
			return nil, err
		}
	}
	generation, ok := store.ParseGeneration(run.Namespace, request.Msg.GetId())
	if !ok || !startsFromAClone(run) {
		return nil, refuse(errors.New("only a worker that is setting up a fresh clone may share it"))
	}
	state, err := s.Store.ReadGeneration(ctx, generation)
	if err != nil {
		return nil, err
	}
	// A builder that took too long has lost its lease, and keeps what it made.
	if state.Lease.GetPodName() == caller.PodName && !state.Expired(time.Now()) {
		err = s.Store.SharePrepared(ctx, caller.tree(), generation, cmp.Or(request.Msg.GetPrepared(), &pb.Prepared{}))
	}
	return connect.NewResponse(&pb.SharePreparedResponse{}), err
}
