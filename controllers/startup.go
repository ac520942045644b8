package controllers

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// restingLooksPerSecond leaves a new manager's CPU to the workers that are coming back.
const restingLooksPerSecond = 500

// newsOnly drops the objects that were there at start-up, when each run gets a look anyway.
// A message that has yet to be delivered, or a pod that does not run, must not wait for the looks at thousands of runs.
var newsOnly = predicate.Funcs{CreateFunc: func(created event.CreateEvent) bool {
	if !created.IsInInitialList {
		return true
	}
	switch object := created.Object.(type) {
	case *v1.AgentMessage:
		return !object.Status.Phase.Settled()
	case *corev1.Pod:
		return object.Status.Phase != corev1.PodRunning
	}
	return false
}}

// startUpLooks gives each run a look at start-up, behind the runs that something has happened to.
type startUpLooks struct {
	queue   requestQueue
	now     time.Time
	resting int
}

func (l *startUpLooks) add(run *v1.AgentRun) {
	// News from while no manager ran has LowPriority itself.
	options := priorityqueue.AddOpts{Priority: new(handler.LowPriority - 1), After: l.delay(run)}
	l.queue.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(options, requestFor(run))
}

// delay spreads out the runs that show no sign of anything to do. A parent's news lies in its children.
func (l *startUpLooks) delay(run *v1.AgentRun) time.Duration {
	status := &run.Status
	if !agentrun.WorkerRests(run) || status.ObservedGeneration != run.Generation || len(status.Children) > 0 {
		return 0
	}
	delay := time.Duration(l.resting) * time.Second / restingLooksPerSecond
	l.resting++
	if status.WatchdogDeadline != nil {
		return max(min(delay, status.WatchdogDeadline.Sub(l.now)), 0)
	}
	return delay
}
