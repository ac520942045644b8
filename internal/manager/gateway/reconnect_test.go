package gateway

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

type cachedRuns struct {
	Runs
	cache *runcache.Cache
}

func (r cachedRuns) Cached(key types.NamespacedName) *v1.AgentRun { return r.cache.Get(key) }

func (r cachedRuns) Watch(key types.NamespacedName) (<-chan struct{}, func()) {
	return r.cache.Watch(key)
}

// slowReviews answers no review until release is closed.
type slowReviews struct {
	client.Writer
	begun   chan string
	release chan struct{}
}

func (s slowReviews) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	s.begun <- object.(*authenticationv1.TokenReview).Spec.Token
	<-s.release
	return nil
}

func TestAWorkerWithATurnOvertakesThoseThatOnlyReconnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, reviews := runcache.New(), slowReviews{begun: make(chan string, 100), release: make(chan struct{})}
		guard := newGuard(Options{Runs: cachedRuns{cache: cache}, Client: reviews}, nil)
		store := func(name, version string, phase v1.Phase, turn v1.TurnState) {
			cache.Set(&v1.AgentRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, ResourceVersion: version},
				Status:     v1.AgentRunStatus{Phase: phase, Turn: &v1.Turn{State: turn}, Execution: &v1.Execution{State: v1.ExecutionRunning}},
			})
		}
		token := func(name string) string {
			return "header." + base64.RawURLEncoding.EncodeToString([]byte(`{"kubernetes.io":{"namespace":"team"}}`)) + "." + name
		}
		var calls sync.WaitGroup
		reconnect := func(name string) {
			request := httptest.NewRequest(http.MethodPost, agentrunv1connect.WorkerServiceWatchProcedure, nil)
			request.Header.Set(workerenv.RunNameHeader, name)
			calls.Go(func() { _, _ = guard.identify(request, token(name), "address") })
		}
		expectReviews := func(names ...string) {
			t.Helper()
			synctest.Wait()
			var got, want []string
			for len(reviews.begun) > 0 {
				got = append(got, <-reviews.begun)
			}
			for _, name := range names {
				want = append(want, token(name))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("reviews began for %v, want those of %v", got, names)
			}
		}

		for _, name := range []string{"a", "b", "c", "d", "e"} {
			store(name, "1", v1.PhaseWaitingForEvents, v1.TurnEnded)
			reconnect(name)
			synctest.Wait()
		}
		expectReviews("a", "b")
		store("due", "1", v1.PhaseInProgress, v1.TurnDue)
		reconnect("due")
		expectReviews("due")
		store("e", "2", v1.PhaseInProgress, v1.TurnDue)
		expectReviews("e")
		close(reviews.release)
		expectReviews("c", "d")
		calls.Wait()
	})
}
