package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentruns,verbs=patch;delete
// +kubebuilder:rbac:groups=agentrun.dev,resources=agentruns/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=create;patch;delete

// RunReconciler keeps each run's status and pods as the rules say.
type RunReconciler struct {
	*Runs
	// MarkLater hands a run to the EvictionReconciler.
	MarkLater func(reconcile.Request)
}

// Reconcile stores the run's next status, and then acts on it.
func (r *RunReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	step, err := r.advance(ctx, req.NamespacedName, callerFacts{})
	if err == nil && step.CreatePod {
		step, err = r.providePod(ctx, step)
	}
	if err == nil {
		if step.remarkedPod() != nil {
			r.MarkLater(req)
		}
		err = errors.Join(r.markRun(ctx, step.node), r.deletePods(ctx, step), r.stopPod(ctx, step), r.expire(ctx, step))
	}
	if errors.Is(err, errRunGone) {
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return revisit(step.RevisitAt, r.Clock.Now()), nil
}

// revisit schedules a reconcile at normal priority, even if this one came at start-up's low one.
func revisit(at, now time.Time) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(now), time.Nanosecond), Priority: new(0)}
}

// providePod creates or takes the execution's pod, or else tells the rules why it cannot.
func (r *RunReconciler) providePod(ctx context.Context, current step) (_ step, err error) {
	var refusal *agentrun.Fault
	if current.node.Run.Status.Execution.Warm {
		refusal, err = r.takeWarmPod(ctx, current.node)
	} else {
		_, refusal, err = r.createPod(ctx, func(pods workerpod.Options) (*corev1.Pod, error) { return pods.Build(current.node) })
	}
	if refusal == nil {
		// If it exists, the cache is behind, or an earlier pod of this execution is still going.
		return current, client.IgnoreAlreadyExists(err)
	}
	return r.advance(ctx, client.ObjectKeyFromObject(current.node.Run), callerFacts{podRefusal: refusal, refusedPod: current.Status.Execution.PodName})
}

// markRun gives a run the annotation that a restore knows it by, and its root's labels. It has the garbage
// collector delete a child that was applied by hand, or restored, with its parent.
func (r *RunReconciler) markRun(ctx context.Context, node *agentrun.Node) error {
	wanted := metadata{id: agentrun.RunAnnotation(node.Run), user: node.Run.Status.User, root: node.Root().Run}
	if node.Parent != nil && agentrun.OwningRun(node.Run) == "" {
		wanted.owner = node.Parent.Run
	}
	patched, err := patchMetadata(ctx, r.Client, node.Run, wanted)
	if patched != nil {
		// Otherwise the next write of its status would begin with a conflict.
		r.Cache.Refresh(patched)
		node.Run = patched
	}
	return err
}

// ignoreChanged drops the errors of a write to an object that has changed or gone,
// since the watch then brings another reconcile.
func ignoreChanged(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// deletePods removes the pods of earlier executions, and the latest if the plan says so.
func (r *RunReconciler) deletePods(ctx context.Context, current step) error {
	run := current.node.Run
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.InNamespace(run.Namespace), client.MatchingFields{podOwnerIndex: string(run.UID)}); err != nil {
		return err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		unwanted := workerpod.IsOld(run, pod) || current.DeletePod && pod.Name == run.Status.Execution.PodName
		if !unwanted || pod.DeletionTimestamp != nil {
			continue
		}
		if err := ignoreChanged(r.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})); err != nil {
			return fmt.Errorf("deleting the pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// stopPod gives the pod a deadline that has passed: the one way to end a pod and keep its log.
func (r *RunReconciler) stopPod(ctx context.Context, current step) error {
	if !current.StopPod {
		return nil
	}
	pastDeadline := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"activeDeadlineSeconds":1}}`))
	err := r.Client.Patch(ctx, current.pod.DeepCopy(), pastDeadline)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		// A quota or a policy may refuse the change.
		err = r.Client.Delete(ctx, current.pod, client.Preconditions{UID: &current.pod.UID})
	}
	return ignoreChanged(err)
}

var unfinishedChildSelector = fields.AndSelectors(
	fields.OneTermNotEqualSelector("spec.parent", ""),
	fields.OneTermNotEqualSelector("status.phase", string(v1.PhaseSuccess)),
	fields.OneTermNotEqualSelector("status.phase", string(v1.PhaseError)),
	fields.OneTermNotEqualSelector("status.phase", string(v1.PhaseCancelled)),
)

// expire deletes a run past its TTL, unless it has changed since the decision, or is about to.
func (r *RunReconciler) expire(ctx context.Context, current step) error {
	if !current.DeleteRun {
		return nil
	}
	run := current.node.Run.DeepCopy()
	// The caches may lack a message or a child that was created a moment ago. If there
	// is one, its watch brings another reconcile.
	messages, err := r.liveMessages(ctx, run.Namespace, fields.Everything())
	if err != nil {
		return err
	}
	var children v1.AgentRunList
	if err := r.Live.List(ctx, &children, client.InNamespace(run.Namespace), client.MatchingFieldsSelector{Selector: unfinishedChildSelector}); err != nil {
		return err
	}
	if current.node.IsRevived(messages, pointersTo(children.Items)) {
		return nil
	}
	return ignoreChanged(r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion}))
}
