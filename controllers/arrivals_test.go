package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

func TestNewRunsComeInOneAtATimeWithNamespacesTakingTurns(t *testing.T) {
	t.Parallel()
	cache := runcache.New()
	arrivals := newArrivals(cache)
	arrivals.patience = time.Hour
	for _, key := range strings.Fields("flood/1 flood/2 flood/3 flood/4 other/1 other/2") {
		namespace, name, _ := strings.Cut(key, "/")
		run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: "1"}}
		cache.Set(run)
		arrivals.add(run)
	}
	queue := startAdmitting(t, arrivals)

	var order []string
	for range 6 {
		request, _ := queue.Get()
		order = append(order, request.String())
		if time.Sleep(10 * time.Millisecond); queue.Len() > 0 {
			t.Fatalf("another run came in before %s had a status", request)
		}
		run := cache.Get(request.NamespacedName).DeepCopy()
		run.ResourceVersion, run.Status.Phase = "2", v1.PhasePending
		cache.Set(run)
	}
	if want := strings.Fields("flood/1 other/1 flood/2 other/2 flood/3 flood/4"); !slices.Equal(order, want) {
		t.Errorf("they came in as %v, want %v", order, want)
	}
}

func TestARunThatGetsNoStatusHoldsUpNoOtherForLong(t *testing.T) {
	t.Parallel()
	cache := runcache.New()
	arrivals := newArrivals(cache)
	for i := range 2 {
		run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}}
		cache.Set(run)
		arrivals.add(run)
	}
	queue := startAdmitting(t, arrivals)
	queue.Get()
	if second, _ := queue.Get(); second.Name != "1" {
		t.Errorf("the second to come in was %q", second.Name)
	}
}

func startAdmitting(t *testing.T, arrivals *arrivals) requestQueue {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(stop)
	context.AfterFunc(ctx, queue.ShutDown)
	go arrivals.admit(ctx, queue)
	return queue
}

func TestOnlyAWideParentLetsChangesGather(t *testing.T) {
	for children, want := range map[int]time.Duration{0: 0, 100: 0, 1100: 200 * time.Millisecond} {
		if got := gatheringTime(&v1.AgentRun{Status: v1.AgentRunStatus{Children: make([]v1.Child, children)}}); got != want {
			t.Errorf("with %d children they gather for %s, want %s", children, got, want)
		}
	}
}
