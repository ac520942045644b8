package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/test/expect"
)

// apiServer enforces the admission policy and grants everything, unless it is told otherwise.
type apiServer struct {
	client.Client
	gate  *Gate
	clock *clocktesting.FakeClock

	mu                        sync.Mutex
	unguarded, denies, broken bool
	signIns                   map[string]v1.AgentSignIn
	reads, reviews            int
	asked                     authorizationv1.SubjectAccessReviewSpec
}

var bo = caller{Username: "bo", UID: "7", Groups: []string{"ci"}, Extra: map[string][]string{"scope": {"read"}}}

func newAPIServer(t *testing.T) *apiServer {
	a := &apiServer{clock: clocktesting.NewFakeClock(time.Now()), signIns: map[string]v1.AgentSignIn{}}
	a.gate = NewGate(a, "ops", a.clock)
	expect.NoError(t, a.gate.CheckPolicy(t.Context()))
	a.signIn("good")
	return a
}

func (a *apiServer) signIn(key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name := viewerenv.SignInName(key)
	a.signIns[name] = v1.AgentSignIn{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(a.clock.Now())}, Spec: bo}
}

func (a *apiServer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	review, isReview := object.(*authorizationv1.SubjectAccessReview)
	switch {
	case a.broken:
		return errors.New("etcd is down")
	case isReview:
		a.reviews++
		a.asked, review.Status.Allowed = review.Spec, !a.denies
	case !a.unguarded:
		return fmt.Errorf("ValidatingAdmissionPolicy '%s' denied request", policyName)
	}
	return nil
}

func (a *apiServer) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reads++
	signIn, found := a.signIns[key.Name]
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	*object.(*v1.AgentSignIn) = signIn
	return nil
}

func (a *apiServer) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := list.(*v1.AgentSignInList)
	for _, signIn := range a.signIns {
		all.Items = append(all.Items, signIn)
	}
	return nil
}

func (a *apiServer) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.signIns, object.GetName())
	return nil
}

func (a *apiServer) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.signIns)
	return nil
}

// read asks for a transcript, and returns the refusal, if there is one.
func (a *apiServer) read(key string) string {
	request, response := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
	request.Header.Set(viewerenv.SignInHeader, key)
	a.gate.Admit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.gate.Authorize(r.Context(), Right{Verb: "get", Subresource: "transcript", Namespace: "web", Name: "a"}); err != nil {
			_ = connect.NewErrorWriter().Write(w, r, err)
		}
	})).ServeHTTP(response, request)
	return response.Body.String()
}

func TestOnlyTheKeyOfALiveSignInIsAdmitted(t *testing.T) {
	a := newAPIServer(t)
	expect.Text(t, "no key", a.read(""), "upgrade it")
	expect.Text(t, "another key", a.read("bad"), errNotSignedIn.Error())
	expect.Text(t, "the sign-in's name, which others can read", a.read(viewerenv.SignInName("good")), errNotSignedIn.Error())
	a.clock.Step(viewerenv.SignInLifetime - time.Second)
	expect.Equal(t, "the key", a.read("good"), "")
	a.clock.Step(2 * time.Second)
	expect.Text(t, "the key, too late", a.read("good"), errNotSignedIn.Error())
}

func TestManyCallsShareOneReviewOfAllThatIsKnown(t *testing.T) {
	a := newAPIServer(t)
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() { a.read("good") })
	}
	calls.Wait()
	expect.Equal(t, "reads and reviews", []int{a.reads, a.reviews}, []int{1, 1})
	expect.Equal(t, "the review", a.asked, authorizationv1.SubjectAccessReviewSpec{
		User: "bo", UID: "7", Groups: []string{"ci"}, Extra: map[string]authorizationv1.ExtraValue{"scope": {"read"}},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "get", Group: "agentrun.dev", Version: "v1", Resource: "agentruns", Subresource: "transcript", Namespace: "web", Name: "a"},
	})
}

func TestAGrantWorksAtOnceAndAWithdrawalSoon(t *testing.T) {
	a := newAPIServer(t)
	for i, step := range []struct {
		denies  bool
		after   time.Duration
		refused bool
	}{{true, 0, true}, {false, 0, false}, {true, grantLifetime - time.Second, false}, {true, time.Second, true}} {
		a.denies = step.denies
		a.clock.Step(step.after)
		if got := a.read("good"); strings.Contains(got, "permission_denied") != step.refused {
			t.Errorf("step %d: got %q", i, got)
		}
	}
}

func TestACheckThatFailsIsNeitherAGrantNorARefusal(t *testing.T) {
	a := newAPIServer(t)
	for _, check := range []string{"the sign-in", "the right"} {
		a.broken = true
		expect.Text(t, "without a check of "+check, a.read("good"), `"unavailable"`)
		a.broken = false
		expect.Equal(t, "with it back", a.read("good"), "")
		a.clock.Step(grantLifetime)
	}
}

func TestWhatWasStoredWithoutThePolicyIsNeverBelieved(t *testing.T) {
	a := newAPIServer(t)
	a.unguarded = true
	a.signIn("forged")
	expect.Text(t, "without the policy", a.read("forged"), "is not enforced")
	a.unguarded = false
	expect.Text(t, "with the policy back", a.read("forged"), errNotSignedIn.Error())
	a.signIn("new")
	expect.Equal(t, "a new sign-in", a.read("new"), "")
}

func TestGuessingKeysCostsTheAPIServerLittle(t *testing.T) {
	a := newAPIServer(t)
	for i := range 1000 {
		a.read(fmt.Sprint(i))
	}
	if a.reads > 200 {
		t.Errorf("1000 guesses cost %d reads", a.reads)
	}
}

func TestExpiredSignInsAreDeleted(t *testing.T) {
	a := newAPIServer(t)
	a.clock.Step(viewerenv.SignInLifetime)
	a.signIn("new")
	a.gate.sweep(t.Context())
	_, kept := a.signIns[viewerenv.SignInName("new")]
	if !kept || len(a.signIns) != 1 {
		t.Errorf("left are %v", a.signIns)
	}
}
