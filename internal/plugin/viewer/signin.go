package viewer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/util/retry"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

var errOldOperator = errors.New("the operator is older than this kubectl agentrun: upgrade it first")

// signIn holds a key that the API server has tied to the user. The gateway gets that, and never the kubeconfig's credential.
type signIn struct {
	api       authenticationclient.AuthenticationV1Interface
	namespace string

	mu      sync.Mutex
	key     string
	renewAt time.Time
}

func (s *signIn) currentKey(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.renewAt) {
		return s.key, nil
	}
	key := rand.Text()
	// A 401 makes the client fetch a new credential, and a credential that changes between the two requests gives a 403.
	mayBeRenewed := func(err error) bool { return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) }
	twice := retry.DefaultRetry
	twice.Steps = 2
	if err := retry.OnError(twice, mayBeRenewed, func() error { return s.create(ctx, key) }); err != nil {
		return "", explainAccess(fmt.Errorf("signing in: %w", err), s.namespace)
	}
	// Half the lifetime leaves room for clocks that differ.
	s.key, s.renewAt = key, time.Now().Add(viewerenv.SignInLifetime/2)
	return key, nil
}

func (s *signIn) create(ctx context.Context, key string) error {
	self, err := s.api.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	user := self.Status.UserInfo
	object := v1.AgentSignIn{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "AgentSignIn"},
		ObjectMeta: metav1.ObjectMeta{Name: viewerenv.SignInName(key)},
		Spec:       v1.AgentSignInSpec{Username: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string][]string{}},
	}
	for name, values := range user.Extra {
		object.Spec.Extra[name] = values
	}
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	err = s.api.RESTClient().Post().AbsPath("apis", v1.GroupVersion.String(), "namespaces", s.namespace, "agentsignins").
		SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return errOldOperator
	}
	return err
}

// drop forgets a key that the gateway has refused, unless it is replaced already.
func (s *signIn) drop(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == key {
		s.renewAt = time.Time{}
	}
}

// signedIn adds the key to each request.
type signedIn struct {
	*signIn
	next http.RoundTripper
}

// RoundTrip signs in again if the gateway no longer knows the key, as after a manager's start.
func (s signedIn) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.GetBody == nil {
		return s.send(request.Clone(request.Context()))
	}
	// Connect's GetBody rewinds one reader, which a refused attempt may still be reading. So each attempt gets its own.
	body, err := io.ReadAll(request.Body)
	if err := cmp.Or(err, request.Body.Close()); err != nil {
		return nil, err
	}
	response, err := s.send(withBody(request, body))
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	if err := response.Body.Close(); err != nil {
		return nil, err
	}
	return s.send(withBody(request, body))
}

func withBody(request *http.Request, body []byte) *http.Request {
	attempt := request.Clone(request.Context())
	attempt.Body = io.NopCloser(bytes.NewReader(body))
	attempt.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return attempt
}

// WrappedRoundTripper lets idle connections, and so their port-forwards, be closed.
func (s signedIn) WrappedRoundTripper() http.RoundTripper { return s.next }

func (s signedIn) send(request *http.Request) (*http.Response, error) {
	key, err := s.currentKey(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request.Header.Set(viewerenv.SignInHeader, key)
	response, err := s.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		s.drop(key)
	}
	return response, err
}
