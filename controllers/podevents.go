package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups="",resources=events,verbs=list

const (
	// eventsInterval paces the looks at stuck pods' Events, which are too many to watch.
	eventsInterval         = 5 * time.Second
	eventsIntervalPerEvent = time.Millisecond
	eventsPerPage          = 1000
)

// faultListing holds the faults that only Events show, as each pod's latest Event has them. The
// API server reads all of a namespace's Events to find one pod's, so its stuck pods share one listing.
type faultListing struct {
	faults    map[types.UID]*agentrun.Fault
	goodUntil time.Time
}

func (r *Runs) consultEvents(ctx context.Context, pod *corev1.Pod, run *v1.AgentRun, observed *agentrun.Pod) error {
	suspectAt := workerpod.SuspectAt(pod, run.Status.Settings)
	if suspectAt.IsZero() || r.Clock.Now().Before(suspectAt) {
		observed.LookAgainAt = suspectAt
		return nil
	}
	listing, err := r.podFaults.Get(ctx, pod.Namespace, func(ctx context.Context) (faultListing, time.Duration, error) {
		return r.listFaults(ctx, pod.Namespace)
	})
	observed.Fault, observed.LookAgainAt = listing.faults[pod.UID], listing.goodUntil
	return err
}

func (r *Runs) listFaults(ctx context.Context, namespace string) (faultListing, time.Duration, error) {
	listing, latest, count := faultListing{faults: map[types.UID]*agentrun.Fault{}}, map[types.UID]int64{}, 0
	for next, more := "", true; more; more = next != "" {
		var page corev1.EventList
		if err := r.Live.List(ctx, &page, client.InNamespace(namespace), client.MatchingFields{"involvedObject.kind": "Pod"},
			client.Limit(eventsPerPage), client.Continue(next)); err != nil {
			return faultListing{}, 0, err
		}
		for _, event := range page.Items {
			if pod, version := event.InvolvedObject.UID, agentrun.Version(&event); version > latest[pod] {
				latest[pod], listing.faults[pod] = version, workerpod.EventFault(&event)
			}
		}
		next, count = page.Continue, count+len(page.Items)
	}
	interval := eventsInterval + time.Duration(count)*eventsIntervalPerEvent
	listing.goodUntil = r.Clock.Now().Add(interval)
	return listing, interval, nil
}
