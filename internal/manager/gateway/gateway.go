// Package gateway serves the worker protocol. A pod runs what a model writes, so
// the gateway lets it act as its own run's current execution, and as nothing else.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/live"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/egress"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// Runs is the gateway's way to the runs. Its methods return agentrun.ErrNotCurrent
// for a worker that does not count.
type Runs interface {
	WarmPods
	Authorize(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error)
	Fresh(ctx context.Context, worker agentrun.Worker) (*v1.AgentRun, error)
	Family(ctx context.Context, worker agentrun.Worker) (*agentrun.Node, error)
	Report(ctx context.Context, worker agentrun.Worker, report agentrun.Report) (*agentrun.Node, agentrun.Plan, error)
	Lookup(ctx context.Context, key types.NamespacedName) (*v1.AgentRun, error)
	Budgeted(ctx context.Context, namespace string) bool
	AskBudget(ctx context.Context, worker agentrun.Worker, used *pb.Usage) (*agentrun.BudgetHold, error)
	Cached(key types.NamespacedName) *v1.AgentRun
	Watch(key types.NamespacedName) (changed <-chan struct{}, stop func())
}

// Options are what a gateway works with.
type Options struct {
	Runs     Runs
	Triggers Triggers
	Store    *store.Store
	// Hub is shared with the viewers, if there are any.
	Hub *live.Hub
	// Client creates children, messages and token reviews.
	Client client.Writer
	// Live reads from the API server.
	Live     client.Reader
	Ceilings v1.Limits
	// WaitsArePhases is the feature gate WaitForEventsPhase, read at each call.
	WaitsArePhases    func() bool
	MaxWorkspaceBytes int64
	// Proxy is the installation's. Workers get its password from here, since anyone who sees pods sees their specs.
	Proxy egress.Proxy
}

type service struct{ Options }

// Handler returns the worker protocol's handler.
func Handler(options Options) http.Handler {
	options.Hub = cmp.Or(options.Hub, &live.Hub{})
	mux := http.NewServeMux()
	mux.Handle(agentrunv1connect.NewWorkerServiceHandler(service{options},
		connect.WithConditionalHandlerOptions(func(call connect.Spec) []connect.HandlerOption {
			return []connect.HandlerOption{connect.WithReadMaxBytes(largestMessage(call.Procedure))}
		}),
		rpc.Bounded(),
		connect.WithInterceptors(rpc.ErrorCodes{}),
	))
	common := connect.WithHandlerOptions(connect.WithReadMaxBytes(workerenv.MaxRPCBytes), rpc.Bounded(), connect.WithInterceptors(rpc.ErrorCodes{}))
	mux.Handle(agentrunv1connect.NewPullRequestServiceHandler(service{options}, common))
	mux.Handle(agentrunv1connect.NewListenerServiceHandler(listeners{options}, common))
	return newGuard(options, mux)
}

func largestMessage(procedure string) int {
	if procedure == agentrunv1connect.WorkerServicePutBlobProcedure {
		return 2 * workerenv.BlobChunkBytes
	}
	return workerenv.MaxRPCBytes
}

// Server runs a Handler on every replica of a manager.
type Server struct {
	Address string
	TLS     *tls.Config
	Handler http.Handler
}

// NeedLeaderElection lets any replica serve any worker.
func (*Server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends. Calls in flight are dropped: all are safe to repeat.
func (s *Server) Start(ctx context.Context) error {
	logger := log.FromContext(ctx).WithName("gateway")
	server := &http.Server{
		Addr:              s.Address,
		Handler:           s.Handler,
		TLSConfig:         withTurnstile(s.TLS),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 2 * time.Minute, MaxConcurrentStreams: maxCallsInFlight},
		BaseContext:       func(net.Listener) context.Context { return log.IntoContext(ctx, logger) },
		ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(logger), slog.LevelDebug),
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
