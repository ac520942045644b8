package recorder_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/recorder"
)

// apiServer takes 10 ms over a write, and refuses all of them until upAt.
type apiServer struct {
	client.Writer
	upAt time.Time

	mu             sync.Mutex
	notes          []int
	inFlight, most int
}

func (a *apiServer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	a.mu.Lock()
	a.inFlight++
	a.most = max(a.most, a.inFlight)
	a.mu.Unlock()
	time.Sleep(10 * time.Millisecond)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.inFlight--; time.Now().Before(a.upAt) {
		return errors.New("connection refused")
	}
	note, err := strconv.Atoi(object.(*eventsv1.Event).Note)
	a.notes = append(a.notes, note)
	return err
}

func TestEachEventIsWrittenOnce(t *testing.T) {
	for name, test := range map[string]struct {
		events            int
		outage, stopAfter time.Duration
	}{
		"in a flood, a few at a time":           {events: 3000, stopAfter: time.Minute},
		"after an outage of the API server":     {events: 20, outage: time.Minute, stopAfter: 3 * time.Minute},
		"by a manager that is told to stop now": {events: 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &apiServer{upAt: time.Now().Add(test.outage)}
				events, err := recorder.New(server)
				var want []int
				for i := range test.events {
					events.Eventf(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, nil, "Normal", "InProgress", "Reconcile", "%d", i)
					want = append(want, i)
				}
				ctx, stop := context.WithTimeout(t.Context(), test.stopAfter)
				defer stop()
				if err := errors.Join(err, events.Start(ctx)); err != nil {
					t.Fatal(err)
				}
				if slices.Sort(server.notes); !slices.Equal(server.notes, want) || server.most > 2 {
					t.Errorf("%d of %d Events were written, up to %d at once", len(server.notes), test.events, server.most)
				}
			})
		})
	}
}
