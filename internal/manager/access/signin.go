package access

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentsignins,verbs=get;list;create;delete;deletecollection,namespace=agentrun-system

var (
	errNoKey       = errors.New("this kubectl agentrun is older than the operator, and cannot sign in: upgrade it")
	errNotSignedIn = errors.New("your sign-in is unknown, or has expired")
)

func (g *Gate) identify(r *http.Request) (caller, error) {
	key := r.Header.Get(viewerenv.SignInHeader)
	if key == "" {
		return caller{}, connect.NewError(connect.CodeFailedPrecondition, errNoKey)
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	who, err := g.signIns.Get(r.Context(), key, func(ctx context.Context) (caller, time.Duration, error) {
		return g.readSignIn(ctx, key, address)
	})
	switch {
	case errors.Is(err, errNotSignedIn):
		return caller{}, err
	case errors.Is(err, errUnguarded):
		return caller{}, connect.NewError(connect.CodeFailedPrecondition, err)
	case err != nil:
		return caller{}, connect.NewError(connect.CodeUnavailable, fmt.Errorf("the gateway cannot check your sign-in: %w", err))
	}
	return who, nil
}

// readSignIn returns who holds a key, and for how much longer.
func (g *Gate) readSignIn(ctx context.Context, key, address string) (caller, time.Duration, error) {
	if err := g.guesses.Allow(address); err != nil {
		return caller{}, 0, err
	}
	// The policy comes first, since checking it may delete this very sign-in.
	if err := g.CheckPolicy(ctx); err != nil {
		g.guesses.Count(address)
		return caller{}, 0, err
	}
	var signIn v1.AgentSignIn
	err := g.api.Get(ctx, client.ObjectKey{Namespace: g.namespace, Name: viewerenv.SignInName(key)}, &signIn)
	if apierrors.IsNotFound(err) || err == nil && g.timeLeft(&signIn) <= 0 {
		g.guesses.Count(address)
		return caller{}, 0, errNotSignedIn
	}
	go g.sweep(context.WithoutCancel(ctx))
	return signIn.Spec, g.timeLeft(&signIn), err
}

func (g *Gate) timeLeft(signIn *v1.AgentSignIn) time.Duration {
	return viewerenv.SignInLifetime - g.clock.Since(signIn.CreationTimestamp.Time)
}

// sweep deletes expired sign-ins, at most once in a lifetime of theirs. New ones set it
// off, so a manager that nobody calls neither watches nor polls.
func (g *Gate) sweep(ctx context.Context) {
	_, err := g.sweeps.Get(ctx, "", func(ctx context.Context) (struct{}, time.Duration, error) {
		var all v1.AgentSignInList
		err := g.api.List(ctx, &all, client.InNamespace(g.namespace))
		for i := 0; err == nil && i < len(all.Items); i++ {
			if signIn := &all.Items[i]; g.timeLeft(signIn) <= 0 {
				err = client.IgnoreNotFound(g.api.Delete(ctx, signIn))
			}
		}
		return struct{}{}, viewerenv.SignInLifetime, err
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot delete expired sign-ins")
	}
}
