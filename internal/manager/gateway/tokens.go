package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/memo"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

const (
	// reviewLifetime can be long, since each call also checks that the pod is still the run's.
	reviewLifetime = 10 * time.Minute
	// parallelReviews keeps a storm of reconnects from crowding out status writes.
	parallelReviews = 8
)

// tokenReviewer asks the API server which pod a token is bound to.
type tokenReviewer struct {
	client   client.Writer
	reviewed *memo.Cache[agentrun.Worker]
	slots    *semaphore.Weighted
	guesses  memo.Guesses
}

func newTokenReviewer(writer client.Writer) *tokenReviewer {
	return &tokenReviewer{client: writer, reviewed: memo.New[agentrun.Worker](clock.RealClock{}), slots: semaphore.NewWeighted(parallelReviews), guesses: memo.NewGuesses()}
}

func (t *tokenReviewer) knows(token string) bool {
	_, ok := t.reviewed.Known(token)
	return ok
}

func (t *tokenReviewer) forget(token string) { t.reviewed.Forget(token) }

// identify returns a Worker with the pod and the namespace filled in.
func (t *tokenReviewer) identify(ctx context.Context, token, address string) (agentrun.Worker, error) {
	return t.reviewed.Get(ctx, token, func(ctx context.Context) (agentrun.Worker, time.Duration, error) {
		worker, err := t.review(ctx, token, address)
		return worker, reviewLifetime, err
	})
}

func (t *tokenReviewer) review(ctx context.Context, token, address string) (agentrun.Worker, error) {
	if err := t.slots.Acquire(ctx, 1); err != nil {
		return agentrun.Worker{}, err
	}
	defer t.slots.Release(1)
	if err := t.guesses.Allow(address); err != nil {
		return agentrun.Worker{}, connect.NewError(connect.CodeUnavailable, err)
	}
	review := authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{workerpod.TokenAudience}}}
	if err := t.client.Create(ctx, &review); err != nil {
		return agentrun.Worker{}, fmt.Errorf("reviewing the token: %w", err)
	}

	user := review.Status.User
	account, isAccount := strings.CutPrefix(user.Username, "system:serviceaccount:")
	name, uid := user.Extra["authentication.kubernetes.io/pod-name"], user.Extra["authentication.kubernetes.io/pod-uid"]
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, workerpod.TokenAudience) ||
		!isAccount || len(name) != 1 || len(uid) != 1 {
		t.guesses.Count(address)
		return agentrun.Worker{}, connect.NewError(connect.CodeUnauthenticated,
			errors.New("the token is not a live pod's token for the audience "+workerpod.TokenAudience))
	}
	namespace, _, _ := strings.Cut(account, ":")
	return agentrun.Worker{Run: types.NamespacedName{Namespace: namespace}, PodName: name[0], PodUID: types.UID(uid[0])}, nil
}
