package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentruns,verbs=create

const (
	parallelCreates = 4
	pinAttempts     = 4
)

func (s service) Spawn(ctx context.Context, request *connect.Request[pb.SpawnRequest]) (*connect.Response[pb.SpawnResponse], error) {
	caller, children := callerOf(ctx), request.Msg.GetChildren()
	if len(children) > v1.MaxChildren {
		return nil, refuse(fmt.Errorf("one call can spawn at most %d children", v1.MaxChildren))
	}
	results, wanted := checkChildren(caller.run, children)
	node, plan, err := s.Runs.Report(ctx, caller.Worker, agentrun.Spawn{Names: wanted})
	if err != nil {
		return nil, err
	}

	var creates errgroup.Group
	creates.SetLimit(parallelCreates)
	refusedByAPI := make([]string, len(results))
	for i, result := range results {
		if result.Error = cmp.Or(result.GetError(), plan.RefusedSpawns[result.GetRunName()]); result.GetError() != "" {
			continue
		}
		creates.Go(func() (err error) {
			child := newChild(node.Run, result.GetRunName(), children[i].GetPrompt(), request.Msg.GetCheckpoint())
			if result.Error, err = s.createChild(ctx, child); result.GetError() != "" {
				refusedByAPI[i] = child.Name
			}
			return err
		})
	}
	if err := creates.Wait(); err != nil {
		return nil, err
	}
	if failed := slices.DeleteFunc(refusedByAPI, func(name string) bool { return name == "" }); len(failed) > 0 {
		if _, _, err := s.Runs.Report(ctx, caller.Worker, agentrun.SpawnFailed{Names: failed}); err != nil {
			return nil, err
		}
	}
	return connect.NewResponse(&pb.SpawnResponse{Results: results}), nil
}

// checkChildren names each child, and returns the run names of those that are well-formed.
func checkChildren(parent *v1.AgentRun, children []*pb.SpawnRequest_Child) (results []*pb.SpawnResponse_Result, wanted []string) {
	for _, child := range children {
		result := &pb.SpawnResponse_Result{Name: child.GetName(), RunName: agentrun.ChildName(parent.Name, child.GetName())}
		results = append(results, result)
		if err := cmp.Or(agentrun.CheckChildName(child.GetName()), checkSize("prompt", child.GetPrompt())); err != nil {
			result.Error = err.Error()
		} else if slices.Contains(wanted, result.GetRunName()) {
			result.Error = nameTaken(result.GetRunName())
		} else {
			wanted = append(wanted, result.GetRunName())
		}
	}
	return results, wanted
}

func checkSize(what, text string) error {
	if len(text) > workerenv.MaxTextBytes {
		return fmt.Errorf("the %s has %d bytes, and the limit is %d", what, len(text), workerenv.MaxTextBytes)
	}
	return nil
}

func nameTaken(runName string) string {
	return fmt.Sprintf("the name is taken: a run %q exists already", runName)
}

// newChild holds nothing about the pod: the child takes that from its parent.
func newChild(parent *v1.AgentRun, name, prompt, checkpoint string) *v1.AgentRun {
	child := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       parent.Namespace,
			Labels:          agentrun.SharedLabels(parent.Labels),
			Name:            name,
			OwnerReferences: []metav1.OwnerReference{workerpod.OwnerReference(parent)},
			Annotations: map[string]string{
				v1.SpawnTurnAnnotation:      strconv.Itoa(int(parent.Status.Turn.Number)),
				v1.BaseCheckpointAnnotation: agentrun.CheckpointID(checkpoint),
			},
		},
		Spec: v1.AgentRunSpec{Parent: parent.Name, Prompt: prompt, Settings: v1.Settings{IdleOnCompleteSeconds: new(int32(0))}},
	}
	agentrun.SetUser(&child.ObjectMeta, parent.Status.User)
	return child
}

// createChild returns why the child cannot be, or an error if another attempt may work.
func (s service) createChild(ctx context.Context, child *v1.AgentRun) (refusal string, err error) {
	err = s.Client.Create(ctx, child.DeepCopy())
	if isRefusal(err) {
		return err.Error(), nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return "", err
	}
	existing, err := s.Runs.Lookup(ctx, client.ObjectKeyFromObject(child))
	if existing == nil {
		return "", cmp.Or(err, errors.New("a run of the child's name was just deleted"))
	}
	// The same request in the same turn is a retry or a replay.
	if agentrun.OwningRun(existing) == agentrun.OwningRun(child) && existing.Spec.Prompt == child.Spec.Prompt &&
		existing.Annotations[v1.SpawnTurnAnnotation] == child.Annotations[v1.SpawnTurnAnnotation] {
		return "", nil
	}
	return nameTaken(child.Name), nil
}

// isRefusal reports whether the API server objects to an object. One that is starting
// also answers Forbidden, until it has read its roles and its admission plugins' objects.
func isRefusal(err error) bool {
	if apierrors.IsForbidden(err) {
		return !strings.Contains(err.Error(), " cannot create resource ") && !strings.Contains(err.Error(), "not yet ready to handle request")
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

func (s service) GetChildFiles(ctx context.Context, request *connect.Request[pb.GetChildFilesRequest]) (*connect.Response[pb.GetChildFilesResponse], error) {
	caller := callerOf(ctx)
	missing := refuse(fmt.Errorf("this run has no child named %q", request.Msg.GetName()))
	name, ok := agentrun.FindChild(caller.run, request.Msg.GetName())
	if !ok {
		return nil, missing
	}
	child, err := s.pinFiles(ctx, caller, name)
	if child == nil {
		return nil, cmp.Or(err, missing)
	}
	return connect.NewResponse(&pb.GetChildFilesResponse{
		RunName:        name,
		BaseCheckpoint: child.Status.Ledger.BaseCheckpoint,
		Checkpoint:     agentrun.LatestCheckpoint(child),
	}), nil
}

// pinFiles returns a child, or nil, and keeps its latest checkpoint until the caller's turn has ended.
//
// A checkpoint is freed only by a manager that saw the child's status move on, and read the pins
// after that. So a pin holds if the status still names the checkpoint once the pin is stored.
func (s service) pinFiles(ctx context.Context, caller *caller, name string) (*v1.AgentRun, error) {
	parent, err := s.Runs.Fresh(ctx, caller.Worker)
	if err != nil {
		return nil, err
	}
	pin := store.Pin{Reader: caller.owner().UID}
	if turn := parent.Status.Turn; turn != nil {
		pin.Turn = turn.Number
	}
	for range pinAttempts {
		child, err := s.Runs.Lookup(ctx, caller.key(name))
		if child == nil || agentrun.LatestCheckpoint(child) == pin.Checkpoint {
			return child, err
		}
		pin.Checkpoint = agentrun.LatestCheckpoint(child)
		if err := s.Store.AddPin(ctx, caller.tree(), pin); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the child's files keep changing")
}
