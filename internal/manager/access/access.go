// Package access decides who a person at the gateway is and what they may do. The API
// server vouches for both, so no cluster credential ever reaches the manager.
package access

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"connectrpc.com/connect"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/memo"
)

// caller is someone who has signed in.
type caller = v1.AgentSignInSpec

type callerKey struct{}

// Gate stands before the services that people call.
type Gate struct {
	api       client.Client
	namespace string
	clock     clock.Clock

	signIns *memo.Cache[caller]
	grants  *memo.Cache[struct{}]
	sweeps  *memo.Cache[struct{}]
	guesses memo.Guesses

	mu sync.Mutex
	// guarded is set while every stored sign-in is known to have passed the admission policy.
	guarded bool
}

// NewGate returns a Gate that reads sign-ins from the operator's namespace. api must not be cached.
func NewGate(api client.Client, namespace string, clock clock.Clock) *Gate {
	return &Gate{
		api: api, namespace: namespace, clock: clock, guesses: memo.NewGuesses(),
		signIns: memo.New[caller](clock), grants: memo.New[struct{}](clock), sweeps: memo.New[struct{}](clock),
	}
}

// Admit passes on only the Connect calls of those who have signed in. Nothing is read
// from a stranger. Each procedure must still call Authorize.
func (g *Gate) Admit(next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := g.identify(r)
		if err != nil {
			if errors.Is(err, errNotSignedIn) {
				// Connect would answer a stream with 200, and the caller's transport must see that it should sign in again.
				http.Error(w, err.Error(), http.StatusUnauthorized)
				return
			}
			// If this fails the caller has gone, and there is nobody to tell.
			_ = refusals.Write(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)))
	})
}
