package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

const (
	// reviewLifetime can be long, since each call also checks that the pod is still the run's.
	reviewLifetime = 10 * time.Minute
	reviewTimeout  = 10 * time.Second
	// parallelReviews keeps a storm of reconnects from crowding out status writes.
	parallelReviews = 8
	// Each bad token costs a review, so one address may show only so many.
	badTokensPerSecond = 5
	badTokenBurst      = 50
)

var errTooManyBadTokens = errors.New("too many bad tokens have come from this address")

// tokenReviewer asks the API server which pod a token is bound to.
type tokenReviewer struct {
	client   client.Writer
	reviewed *cache.Expiring
	pending  singleflight.Group
	slots    *semaphore.Weighted
	// suspects holds a *rate.Limiter for each address that has lately shown a bad token.
	suspects *cache.Expiring
}

func newTokenReviewer(writer client.Writer) *tokenReviewer {
	return &tokenReviewer{client: writer, reviewed: cache.NewExpiring(), slots: semaphore.NewWeighted(parallelReviews), suspects: cache.NewExpiring()}
}

func (t *tokenReviewer) knows(token string) bool {
	_, ok := t.reviewed.Get(sha256.Sum256([]byte(token)))
	return ok
}

func (t *tokenReviewer) forget(token string) { t.reviewed.Delete(sha256.Sum256([]byte(token))) }

// identify returns a Worker with the pod and the namespace filled in.
func (t *tokenReviewer) identify(ctx context.Context, token, address string) (agentrun.Worker, error) {
	digest := sha256.Sum256([]byte(token))
	if worker, ok := t.reviewed.Get(digest); ok {
		return worker.(agentrun.Worker), nil
	}
	worker, err, _ := t.pending.Do(token, func() (any, error) {
		// Other calls share this review, so it must outlive the one that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		worker, err := t.review(ctx, token, address)
		if err == nil {
			t.reviewed.Set(digest, worker, reviewLifetime)
		}
		return worker, err
	})
	return worker.(agentrun.Worker), err
}

func (t *tokenReviewer) review(ctx context.Context, token, address string) (agentrun.Worker, error) {
	if err := t.slots.Acquire(ctx, 1); err != nil {
		return agentrun.Worker{}, err
	}
	defer t.slots.Release(1)
	allowance := t.badTokenAllowance(address)
	if allowance.Tokens() < 1 {
		return agentrun.Worker{}, connect.NewError(connect.CodeUnavailable, errTooManyBadTokens)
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
		allowance.Reserve()
		t.suspects.Set(address, allowance, time.Minute)
		return agentrun.Worker{}, connect.NewError(connect.CodeUnauthenticated,
			errors.New("the token is not a live pod's token for the audience "+workerpod.TokenAudience))
	}
	namespace, _, _ := strings.Cut(account, ":")
	return agentrun.Worker{Run: types.NamespacedName{Namespace: namespace}, PodName: name[0], PodUID: types.UID(uid[0])}, nil
}

func (t *tokenReviewer) badTokenAllowance(address string) *rate.Limiter {
	if known, ok := t.suspects.Get(address); ok {
		return known.(*rate.Limiter)
	}
	return rate.NewLimiter(badTokensPerSecond, badTokenBurst)
}
