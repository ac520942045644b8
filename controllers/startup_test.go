package controllers

import (
	"fmt"
	"testing"
	"time"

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

func TestWhatIsNewsAtStartUp(t *testing.T) {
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
		"a running pod":       {&corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}}, false},
		"a failed pod":        {&corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed}}, true},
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
	looks := startUpLooks{queue: queue}
	for i := range 100 {
		looks.add(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("run-", i)}})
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

func TestOnlyRunsWithNothingDueWaitForTheirFirstLook(t *testing.T) {
	t.Parallel()
	now := time.Now()
	watchdogIn := func(left time.Duration) func(*v1.AgentRun) {
		return func(run *v1.AgentRun) { run.Status.WatchdogDeadline = new(metav1.NewTime(now.Add(left))) }
	}
	for name, example := range map[string]struct {
		change func(*v1.AgentRun)
		want   time.Duration
	}{
		"a distant watchdog":  {watchdogIn(time.Hour), 10 * time.Second},
		"a near watchdog":     {watchdogIn(time.Second), time.Second},
		"an overdue watchdog": {watchdogIn(-time.Second), 0},
		"a changed spec":      {func(run *v1.AgentRun) { run.Generation++ }, 0},
		"a parent":            {func(run *v1.AgentRun) { run.Status.Children = []v1.Child{{Name: "child"}} }, 0},
		"a starting worker":   {func(run *v1.AgentRun) { run.Status.Execution.State = v1.ExecutionStarting }, 0},
	} {
		waiting := func() *v1.AgentRun {
			return &v1.AgentRun{Status: v1.AgentRunStatus{Phase: v1.PhaseWaitingForEvents, Execution: &v1.Execution{State: v1.ExecutionRunning}}}
		}
		looks := startUpLooks{now: now}
		for range 5000 {
			looks.delay(waiting())
		}
		run := waiting()
		example.change(run)
		if delay := looks.delay(run); delay != example.want {
			t.Errorf("%s behind 5,000 waiting runs: it waits %v, want %v", name, delay, example.want)
		}
	}
}
