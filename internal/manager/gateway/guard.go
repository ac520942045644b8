package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/rpc"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// caller is a worker that the guard has let in, with its run as it stood then.
type caller struct {
	agentrun.Worker
	run *v1.AgentRun
}

// storingProcedures are all that the worker of a stopped turn may still call.
var storingProcedures = []string{
	agentrunv1connect.WorkerServiceAppendProcedure, agentrunv1connect.WorkerServicePutBlobProcedure,
	agentrunv1connect.WorkerServiceReportProcedure, agentrunv1connect.WorkerServiceWatchProcedure,
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

func (c caller) owner() store.Owner { return store.OwnerOf(c.run) }

func (c caller) tree() store.Owner {
	return store.Owner{Namespace: c.run.Namespace, UID: agentrun.TreeUID(c.run)}
}

func (c caller) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: c.run.Namespace, Name: name}
}

// guard stands before the protocol, so that nothing is read from a stranger.
type guard struct {
	runs     Runs
	triggers Triggers
	tokens   *tokenReviewer
	store    *store.Store
	// idleReviews has a slot for each review under way that nobody is waiting for.
	idleReviews chan struct{}
	limits      *rateLimits
	budget      *budget
	errors      *connect.ErrorWriter
	next        http.Handler
}

func newGuard(options Options, next http.Handler) guard {
	return guard{
		runs: options.Runs, triggers: options.Triggers, store: options.Store,
		tokens: newTokenReviewer(options.Client), idleReviews: make(chan struct{}, parallelIdleReviews),
		limits: newRateLimits(), budget: &budget{held: map[holder]int{}}, errors: connect.NewErrorWriter(), next: next,
	}
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := g.serve(w, r); err != nil {
		// If this fails the caller has gone, and there is nobody to tell.
		_ = g.errors.Write(w, r, rpc.WithCode(r.Context(), err))
	}
}

func (g guard) serve(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return connect.NewError(connect.CodeUnauthenticated, errors.New("no bearer token"))
	}
	// Callers whose address has no port share one allowance.
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	worker, err := g.identify(r, token, address)
	if err != nil {
		return err
	}
	call, err := g.limits.admit(worker.PodUID, r.URL.Path)
	if err != nil {
		return err
	}
	defer call.done()
	body := &meteredBody{ReadCloser: r.Body, budget: g.budget, pod: holder{worker.Run.Namespace, worker.PodName}, most: largestMessage(r.URL.Path)}
	defer body.giveBack()
	r.Body = body
	if strings.HasPrefix(r.URL.Path, "/"+agentrunv1connect.ListenerServiceName+"/") {
		return g.serveListener(w, r, worker)
	}

	worker.Run.Name, worker.RunUID = r.Header.Get(workerenv.RunNameHeader), types.UID(r.Header.Get(workerenv.RunUIDHeader))
	if worker.Run.Name == "" {
		if err = g.serveWarm(w, r, worker); err != nil {
			call.chargeAPICall()
		}
		return err
	}
	if len(validation.IsDNS1123Subdomain(worker.Run.Name)) > 0 {
		return agentrun.ErrNotCurrent
	}
	run, err := g.runs.Authorize(ctx, worker)
	if err != nil {
		call.chargeAPICall()
		return err
	}
	if err := rpc.RequireBinary(r); err != nil {
		return err
	}
	if agentrun.IsStoring(run) && !slices.Contains(storingProcedures, r.URL.Path) {
		// A final refusal would make the worker exit before it has stored its files.
		return connect.NewError(connect.CodeUnavailable, errors.New("the run has been stopped"))
	}
	g.next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, callerKey{}, &caller{worker, run})))
	if !worker.Serves(g.runs.Cached(worker.Run)) {
		// Its execution has just ended.
		g.tokens.forget(token)
		g.store.Forget(store.OwnerOf(run))
	}
	return nil
}
