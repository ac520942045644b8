package steer

import (
	"context"
	"fmt"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Signed returns a client that records its user in each run and message that it creates.
// The client must know the kind SelfSubjectReview.
func Signed(cluster client.WithWatch) client.WithWatch { return &signed{WithWatch: cluster} }

type signed struct {
	client.WithWatch
	mu sync.Mutex
	// user is nil until the API server has answered.
	user *string
}

func (s *signed) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	var meta *metav1.ObjectMeta
	switch object := object.(type) {
	case *v1.AgentRun:
		meta = &object.ObjectMeta
	case *v1.AgentMessage:
		meta = &object.ObjectMeta
	default:
		return s.WithWatch.Create(ctx, object, options...)
	}
	user, err := s.whoAmI(ctx)
	if err != nil {
		return err
	}
	// A copy of someone else's run is this user's.
	delete(meta.Annotations, v1.UserAnnotation)
	agentrun.SetUser(meta, user)
	return s.WithWatch.Create(ctx, object, options...)
}

// whoAmI asks the API server, since a kubeconfig does not say whom its credential stands for.
// Someone who may not ask stays unknown.
func (s *signed) whoAmI(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.user == nil {
		var review authenticationv1.SelfSubjectReview
		if err := s.WithWatch.Create(ctx, &review); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return "", fmt.Errorf("asking the API server who you are: %w", err)
		}
		s.user = &review.Status.UserInfo.Username
	}
	return *s.user, nil
}
