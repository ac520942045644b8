// Package controllers connects the rules to Kubernetes: it gathers facts, asks
// internal/agentrun, and acts on the answer.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/live"
	"agentrun.dev/agentrun/internal/manager/memo"
	"agentrun.dev/agentrun/internal/manager/metrics"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/spending"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentruns,verbs=get;list;watch
// +kubebuilder:rbac:groups=agentrun.dev,resources=agentruns/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create

const (
	// lockCount is high enough that two busy runs seldom share a lock.
	lockCount   = 4096
	maxAttempts = 8

	rememberedMessages = 16_384
	rememberedInboxes  = 16
)

var (
	errRunGone = errors.New("the run is gone")
	errBehind  = errors.New("this manager has not seen the run's latest state yet")
)

// Dependencies are what Runs works with.
type Dependencies struct {
	// Client reads pods and messages from a cache with the Indexes, and writes.
	Client client.Client
	// Live reads from the API server.
	Live     client.Reader
	Cache    *runcache.Cache
	Store    *store.Store
	Recorder events.EventRecorder
	Clock    clock.Clock
	// ClusterUID tells this cluster from another that has used the same folder of the store.
	ClusterUID string
	// Pods builds workers' pods.
	Pods workerpod.Options
	// Ceilings are limits that bind every run.
	Ceilings v1.Limits
	// Routes, if set, says who gets notifications now.
	Routes func() []agentrun.Route
	// SyncNetworkPolicies, if set, is called before a pod is created, so that none runs without them.
	SyncNetworkPolicies func(ctx context.Context, namespace string) error
	// Trace, if set, hears of each write of a status. It must not wait.
	Trace func(before, after *v1.AgentRun, now time.Time)
}

// Runs moves runs forward, one decision at a time. The reconciler and the gateway
// both go through it, and nothing else writes a run's status.
type Runs struct {
	Dependencies
	// Book records what runs spend.
	Book *spending.Book

	upSince atomic.Pointer[time.Time]
	// locks only save conflicts within this process. The optimistic lock settles races.
	locks     keymutex.KeyMutex
	podFaults *memo.Cache[faultListing]
	// deletedMessages holds each sentKey whose message is gone, and inboxes the inputNumbers of an inboxKey.
	deletedMessages, inboxes *lru.Cache
	warmChoices              warmChoices
	wakes                    wakeWrites
	takeUps                  takeUpQueue
	// podChanges tells of each change of a warm pod, by its UID.
	podChanges live.Topic[struct{}]
}

// NewRuns returns Runs for a manager that is starting now.
func NewRuns(dependencies Dependencies) *Runs {
	runs := &Runs{Dependencies: dependencies, locks: keymutex.NewHashed(lockCount), podFaults: memo.New[faultListing](dependencies.Clock)}
	runs.deletedMessages, runs.inboxes = lru.New(rememberedMessages), lru.New(rememberedInboxes)
	runs.takeUps = newTakeUpQueue()
	runs.Book = spending.NewBook(dependencies.Store)
	runs.markUp()
	return runs
}

// markUp keeps the time until now from counting against any worker.
func (r *Runs) markUp() { r.upSince.Store(new(r.Clock.Now())) }

// callerFacts is what a caller knows that the cluster doesn't.
type callerFacts struct {
	worker     *agentrun.Worker
	report     agentrun.Report
	podRefusal *agentrun.Fault
	// refusedPod keeps podRefusal from a later execution.
	refusedPod string
	handoff    agentrun.HandoffCopy
	// runUID, if set, keeps these from a later run of the same name.
	runUID types.UID
}

// step is a decision that has been stored. Its node holds the run as stored.
type step struct {
	agentrun.Plan
	node *agentrun.Node
	// pod is the latest execution's pod, as it was gathered.
	pod *corev1.Pod
}

// advance decides on a run, and stores the outcome.
func (r *Runs) advance(ctx context.Context, key types.NamespacedName, known callerFacts) (step, error) {
	r.locks.LockKey(key.String())
	defer func() { _ = r.locks.UnlockKey(key.String()) }()

	for range maxAttempts {
		facts, pod, err := r.gather(ctx, key, known)
		if err != nil {
			return step{}, err
		}
		plan := r.decideAndStoreInputs(ctx, facts)
		if agentrun.WantsWarmPod(&facts.Node.Run.Status, plan) {
			r.chooseWarmPod(ctx, facts.Node, &plan)
		}
		err = r.writeStatus(ctx, facts.Node, plan)
		if !apierrors.IsConflict(err) {
			return step{Plan: plan, node: facts.Node, pod: pod}, err
		}
		if _, err := r.refresh(ctx, key, facts.Node.Run.UID); err != nil {
			return step{}, err
		}
	}
	return step{}, errBehind
}

// decideAndStoreInputs puts new inputs into the status that counts them, or stores them before
// it. If the store refuses, the run is decided without them, so that a cancel still works.
func (r *Runs) decideAndStoreInputs(ctx context.Context, facts agentrun.Facts) agentrun.Plan {
	plan := agentrun.Decide(facts, r.Clock.Now())
	inbox := &plan.Status.Ledger.Inbox
	// The plan that restores a run is the first to know its ID.
	owner := store.OwnerOf(&v1.AgentRun{ObjectMeta: facts.Node.Run.ObjectMeta, Status: plan.Status})
	if plan.StatusChanged && r.Store.HasHead(owner, *inbox) {
		inbox.Carried = nil
	}
	if len(plan.Inputs) == 0 {
		return plan
	}
	if err := r.Store.AddInputs(ctx, owner, inbox, plan.Inputs); err != nil {
		log.FromContext(ctx).Error(err, "Cannot store a run's inputs")
		facts.StoreFault = store.Cause(err)
		facts.Backup = agentrun.Backup{Fault: facts.StoreFault}
		return agentrun.Decide(facts, r.Clock.Now())
	}
	return plan
}

// writeStatus is the one place that writes a run's status. It puts the stored run into node.
func (r *Runs) writeStatus(ctx context.Context, node *agentrun.Node, plan agentrun.Plan) error {
	if !plan.StatusChanged {
		return nil
	}
	before := node.Run
	if agentrun.IsWaking(&plan.Status) && !agentrun.IsWaking(&before.Status) {
		r.wakes.begin()
		defer r.wakes.end()
	}
	// The API server ignores the spec here, so the prompt need not travel.
	after := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: before.Namespace, Name: before.Name, UID: before.UID, ResourceVersion: before.ResourceVersion},
		Status:     *plan.Status.DeepCopy(),
	}
	// A typed object has no unknown fields to look for.
	switch err := r.Client.Status().Update(ctx, after, client.FieldValidation(metav1.FieldValidationIgnore)); {
	case apierrors.IsNotFound(err):
		return errRunGone
	case err != nil:
		return fmt.Errorf("writing the run's status: %w", err)
	}
	// The record goes first, since the cache sets going whatever this status wakes.
	r.recordSpending(ctx, after, plan.Spent)
	r.Cache.Refresh(after)
	node.Run = after
	if !agentrun.WasRestored(&before.Status, &after.Status) {
		metrics.CountWrite(before, after, r.Clock.Now())
		metrics.CountSpending(before, after)
		if r.Trace != nil {
			r.Trace(before, after, r.Clock.Now())
		}
	}
	for _, change := range agentrun.Changes(&before.Status, &after.Status) {
		kind := corev1.EventTypeNormal
		if change.Warning {
			kind = corev1.EventTypeWarning
		}
		r.Recorder.Eventf(after, nil, kind, change.Reason, "Reconcile", "%s", change.Note)
	}
	return nil
}

// refresh reads a run live, and returns errRunGone unless it has that UID.
func (r *Runs) refresh(ctx context.Context, key types.NamespacedName, uid types.UID) (*v1.AgentRun, error) {
	run, err := getIfExists[v1.AgentRun](ctx, r.Live, key)
	if err != nil {
		return nil, err
	}
	if run == nil || run.UID != uid {
		return nil, errRunGone
	}
	r.Cache.Refresh(run)
	return run, nil
}

// getIfExists returns nil for an object that does not exist.
func getIfExists[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func sibling(of metav1.Object, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: of.GetNamespace(), Name: name}
}
