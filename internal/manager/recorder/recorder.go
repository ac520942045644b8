// Package recorder writes Kubernetes Events behind the work that they tell of.
//
// client-go's recorders were measured, and lose Events. Of a burst of 10,000, tools/events wrote
// 7,639, with up to 865 requests at once. Of one run's 100 changes of phase, tools/record wrote 25.
package recorder

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/system/grace"
)

const (
	controller = "agentrun.dev/manager"
	writers    = 2
	// maxQueued bounds memory while the API server takes no Events.
	maxQueued = 50_000
	// maxRetries span two minutes.
	maxRetries = 8
	// lastCall is how long a manager that is stopping goes on writing.
	lastCall = time.Second
)

// Recorder takes the Events of AgentRuns, and writes them while it runs.
type Recorder struct {
	client   client.Writer
	instance string
	queue    workqueue.TypedRateLimitingInterface[*eventsv1.Event]
}

// New returns a Recorder that names this host as the Events' source.
func New(writer client.Writer) (*Recorder, error) {
	host, err := os.Hostname()
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[*eventsv1.Event](500*time.Millisecond, time.Minute)
	return &Recorder{client: writer, instance: controller + "-" + host, queue: workqueue.NewTypedRateLimitingQueue(backOff)}, err
}

// Eventf queues an Event about an AgentRun. It never waits.
func (r *Recorder) Eventf(regarding, _ runtime.Object, kind, reason, action, note string, args ...any) {
	if r.queue.Len() >= maxQueued {
		return
	}
	run, now := regarding.(*v1.AgentRun), time.Now()
	r.queue.Add(&eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: util.GenerateEventName(run.Name, now.UnixNano())},
		Regarding: corev1.ObjectReference{
			APIVersion: v1.GroupVersion.String(), Kind: v1.RunKind.Kind,
			Namespace: run.Namespace, Name: run.Name, UID: run.UID, ResourceVersion: run.ResourceVersion,
		},
		EventTime: metav1.NewMicroTime(now), ReportingController: controller, ReportingInstance: r.instance,
		Type: kind, Reason: reason, Action: action, Note: fmt.Sprintf(note, args...),
	})
}

// NeedLeaderElection is false, since every replica writes status for its workers.
func (*Recorder) NeedLeaderElection() bool { return false }

// Start writes until ctx ends, and then for a last moment what is queued.
func (r *Recorder) Start(ctx context.Context) error {
	writing, stop := grace.Outlive(ctx, lastCall, context.Canceled)
	defer stop()
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for event, closed := r.queue.Get(); !closed && writing.Err() == nil; event, closed = r.queue.Get() {
				r.write(writing, event)
			}
		})
	}
	<-ctx.Done()
	r.queue.ShutDown()
	all.Wait()
	return nil
}

func (r *Recorder) write(ctx context.Context, event *eventsv1.Event) {
	defer r.queue.Done(event)
	switch err := client.IgnoreAlreadyExists(r.client.Create(ctx, event)); {
	case err == nil, apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), apierrors.IsNotFound(err):
	case !apierrors.IsInvalid(err) && r.queue.NumRequeues(event) < maxRetries:
		r.queue.AddRateLimited(event)
		return
	default:
		log.FromContext(ctx).Error(err, "Cannot write an Event", "namespace", event.Namespace, "run", event.Regarding.Name)
	}
	r.queue.Forget(event)
}
