package controllers

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

func TestOnlyUndeliveredMessagesAreNewsAtStartUp(t *testing.T) {
	t.Parallel()
	message := func(phase v1.MessagePhase) *v1.AgentMessage {
		return &v1.AgentMessage{Status: v1.AgentMessageStatus{Phase: phase}}
	}
	for name, example := range map[string]struct {
		object client.Object
		news   bool
	}{
		"a new message":       {message(""), true},
		"a delivered message": {message(v1.MessageDelivered), false},
		"a pod":               {&corev1.Pod{}, false},
		"a template":          {&v1.AgentTemplate{}, false},
	} {
		if news := newsOnly.Create(event.CreateEvent{Object: example.object, IsInInitialList: true}); news != example.news {
			t.Errorf("%s at start-up: news is %v", name, news)
		}
		if !newsOnly.Create(event.CreateEvent{Object: example.object}) {
			t.Errorf("%s that is created later was dropped", name)
		}
	}
}

func TestAMessageFromBeforeStartUpGoesAheadOfTheOtherRuns(t *testing.T) {
	t.Parallel()
	queue := priorityqueue.New[reconcile.Request]("")
	defer queue.ShutDown()
	for i := range 100 {
		addLast(queue, &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("run-", i)}})
	}
	reconciler := &RunReconciler{Runs: &Runs{Dependencies: Dependencies{Cache: runcache.New()}}}
	message := &v1.AgentMessage{Spec: v1.AgentMessageSpec{Run: "run-99"}}
	handler.EnqueueRequestsFromMapFunc(reconciler.runsOfMessage).Create(t.Context(), event.CreateEvent{Object: message, IsInInitialList: true}, queue)

	// Len takes in what has been added.
	if waiting := queue.Len(); waiting != 100 {
		t.Fatalf("%d runs wait, want 100", waiting)
	}
	if first, _ := queue.Get(); first.Name != "run-99" {
		t.Errorf("%s came first", first.Name)
	}
}
