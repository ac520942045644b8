// Package viewerapi serves the viewer protocol: what people see of runs through the gateway.
package viewerapi

import (
	"context"
	"fmt"
	"net/http"

	"connectrpc.com/connect"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/live"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// maxRequestBytes is ample for a request that only names a run.
const maxRequestBytes = 4 << 10

// Runs is the way to the runs.
type Runs interface {
	// Lookup returns nil for a run that does not exist.
	Lookup(ctx context.Context, key types.NamespacedName) (*v1.AgentRun, error)
	Watch(key types.NamespacedName) (changed <-chan struct{}, stop func())
}

// Gate is what an access.Gate does.
type Gate interface {
	Admit(next http.Handler) http.Handler
	Authorize(ctx context.Context, right access.Right) error
}

// Options are what the viewer protocol works with.
type Options struct {
	Gate  Gate
	Runs  Runs
	Store *store.Store
	// MaxUploadBytes bounds the session and snapshot of one handoff.
	MaxUploadBytes int64
	Hub            *live.Hub
	// List returns a namespace's runs, which must not be changed.
	List func(namespace string) []*v1.AgentRun
}

type service struct{ Options }

// Handler returns the viewer protocol's handler, and the path to mount it on.
func Handler(options Options) (string, http.Handler) {
	path, handler := agentrunv1connect.NewViewerServiceHandler(service{options},
		connect.WithReadMaxBytes(maxRequestBytes), connect.WithCompressMinBytes(4<<10))
	return path, options.Gate.Admit(handler)
}

// open returns a run if the caller may get its subresource, or else a Connect error.
// The right comes first, so that a stranger does not learn which runs exist.
func (o Options) open(ctx context.Context, reference *pb.RunReference, subresource string) (*v1.AgentRun, error) {
	key := types.NamespacedName{Namespace: reference.GetNamespace(), Name: reference.GetName()}
	if len(validation.IsDNS1123Label(key.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("%q cannot be the namespace and name of a run", key))
	}
	if err := o.Gate.Authorize(ctx, access.Right{Verb: "get", Subresource: subresource, Namespace: key.Namespace, Name: key.Name}); err != nil {
		return nil, err
	}
	run, err := o.lookup(ctx, key, types.UID(reference.GetUid()))
	return run, rpc.WithCode(ctx, err)
}

func (o Options) lookup(ctx context.Context, key types.NamespacedName, uid types.UID) (*v1.AgentRun, error) {
	run, err := o.Runs.Lookup(ctx, key)
	switch {
	case err != nil:
		return nil, err
	case uid != "" && (run == nil || run.UID != uid):
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("the run %q was deleted", key.Name))
	case run == nil:
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("there is no run %q in the namespace %q", key.Name, key.Namespace))
	}
	return run, nil
}
