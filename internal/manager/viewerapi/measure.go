package viewerapi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"connectrpc.com/connect"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const namedTrees = 5

func (s service) MeasureStore(ctx context.Context, request *connect.Request[pb.MeasureStoreRequest]) (*connect.Response[pb.MeasureStoreResponse], error) {
	namespace := request.Msg.GetNamespace()
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("%q cannot be a namespace", namespace))
	}
	if err := s.Gate.Authorize(ctx, access.Right{Verb: "list", Namespace: namespace}); err != nil {
		return nil, err
	}
	room, byOwner, err := s.Store.Measure(ctx, namespace)
	if err != nil {
		return nil, rpc.WithCode(ctx, err)
	}
	return connect.NewResponse(&pb.MeasureStoreResponse{
		Used: amount(room.Used), Share: amount(room.Share), VolumeTotal: amount(room.Volume.Total), VolumeFree: amount(room.Volume.Free),
		Low: room.Low(), Shortage: room.Shortage(), Largest: largestTrees(s.List(namespace), byOwner, room),
	}), nil
}

func amount(a store.Amount) *pb.MeasureStoreResponse_Amount {
	return &pb.MeasureStoreResponse_Amount{Bytes: a.Bytes, Files: a.Files}
}

// largestTrees ranks trees by the part of the share that each takes, which may be one of files.
func largestTrees(runs []*v1.AgentRun, byOwner map[types.UID]store.Amount, room store.Room) []*pb.MeasureStoreResponse_Tree {
	trees := map[types.UID]*pb.MeasureStoreResponse_Tree{}
	for _, run := range runs {
		if run.Spec.Parent == "" {
			done := meta.IsStatusConditionTrue(run.Status.Conditions, v1.ConditionTreeDone)
			trees[agentrun.TreeUID(run)] = &pb.MeasureStoreResponse_Tree{Root: run.Name, Done: done, Used: amount(store.Amount{})}
		}
	}
	for _, run := range runs {
		if tree, own := trees[agentrun.TreeUID(run)], byOwner[store.OwnerOf(run).UID]; tree != nil {
			tree.Used.Bytes += own.Bytes
			tree.Used.Files += own.Files
		}
	}
	part := func(tree *pb.MeasureStoreResponse_Tree) float64 {
		return store.Room{Used: store.Amount{Bytes: tree.GetUsed().GetBytes(), Files: tree.GetUsed().GetFiles()}, Share: room.Share}.ShareUsed()
	}
	largest := slices.SortedFunc(maps.Values(trees), func(a, b *pb.MeasureStoreResponse_Tree) int {
		return cmp.Or(cmp.Compare(part(b), part(a)), cmp.Compare(b.GetUsed().GetBytes(), a.GetUsed().GetBytes()), cmp.Compare(a.GetRoot(), b.GetRoot()))
	})
	return largest[:min(len(largest), namedTrees)]
}
