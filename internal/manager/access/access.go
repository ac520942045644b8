// Package access decides who a person at the gateway is and what they may do, by
// asking the API server. Nothing is asked before the first call.
//
// It makes the reviews itself. The delegating authenticator and authorizer of
// k8s.io/apiserver would link CEL and OpenAPI into the manager, whose memory is counted.
package access

import (
	"context"
	"errors"
	"net/http"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

// caller is someone who has signed in.
type caller = authenticationv1.UserInfo

type callerKey struct{}

// Gate stands before the services that people call.
type Gate struct {
	configMaps    coreclient.ConfigMapInterface
	tokenReviews  authenticationclient.TokenReviewInterface
	accessReviews authorizationclient.SubjectAccessReviewInterface

	clientCAs *answers[clientCA]
	tokens    *answers[authenticationv1.TokenReviewStatus]
	grants    *answers[struct{}]
}

// NewGate returns a Gate that asks the API server of config.
func NewGate(config *rest.Config) (*Gate, error) { return newGate(config, clock.RealClock{}) }

func newGate(config *rest.Config, clock clock.Clock) (*Gate, error) {
	core, coreErr := coreclient.NewForConfig(config)
	tokens, tokensErr := authenticationclient.NewForConfig(config)
	rights, rightsErr := authorizationclient.NewForConfig(config)
	if err := errors.Join(coreErr, tokensErr, rightsErr); err != nil {
		return nil, err
	}
	return &Gate{
		configMaps: core.ConfigMaps(metav1.NamespaceSystem), tokenReviews: tokens.TokenReviews(), accessReviews: rights.SubjectAccessReviews(),
		clientCAs: newAnswers[clientCA](clock), tokens: newAnswers[authenticationv1.TokenReviewStatus](clock), grants: newAnswers[struct{}](clock),
	}, nil
}

// Admit passes on only the Connect calls of those who sign in. Nothing is read
// from a stranger. Each procedure must still call Authorize.
func (g *Gate) Admit(next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := g.identify(r)
		if err == nil {
			who, err = g.impersonate(r.Context(), who, r.Header)
		}
		if err != nil {
			// If this fails the caller has gone, and there is nobody to tell.
			_ = refusals.Write(w, r, err)
			return
		}
		r.Header.Del("Authorization")
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)))
	})
}
