package controllers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	Pods workerpod.Options
}

// Reconcile stores the run's next status, and then acts on it.
func (r *RunReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	step, err := r.advance(ctx, req.NamespacedName, occasion{})
	if err == nil && step.CreatePod {
		step, err = r.createPod(ctx, step)
	}
	if err == nil {
		err = errors.Join(r.adopt(ctx, step.node), r.deletePods(ctx, step), r.stopPod(ctx, step), r.markEvictable(ctx, step), r.expire(ctx, step))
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

// createPod creates the execution's pod, or else puts the refusal into status.
func (r *RunReconciler) createPod(ctx context.Context, current step) (step, error) {
	pod, err := r.Pods.Build(current.node)
	refusal := &agentrun.Fault{Reason: v1.ReasonInvalidSettings, Final: true}
	if err != nil {
		refusal.Message = err.Error()
	} else {
		if err = r.Client.Create(ctx, pod); apierrors.IsForbidden(err) {
			err = r.createWithinLimitRange(ctx, current.node, err)
		}
		if apierrors.IsAlreadyExists(err) {
			// The cache is behind, or an earlier pod of this execution is still going.
			return current, nil
		}
		if refusal = workerpod.Refusal(err); refusal == nil {
			return current, err
		}
	}
	return r.advance(ctx, client.ObjectKeyFromObject(current.node.Run), occasion{podRefusal: refusal})
}

// createWithinLimitRange tries again if a LimitRange refused the requests that the operator chose.
func (r *RunReconciler) createWithinLimitRange(ctx context.Context, node *agentrun.Node, refusal error) error {
	pods, fitted := r.Pods.FitLimitRange(refusal)
	if !fitted {
		return refusal
	}
	pod, err := pods.Build(node)
	if err != nil {
		return err
	}
	return r.Client.Create(ctx, pod)
}

// adopt has the garbage collector delete a child that was applied by hand with its parent.
func (r *RunReconciler) adopt(ctx context.Context, node *agentrun.Node) error {
	if node.Parent == nil || agentrun.OwningRun(node.Run) != "" {
		return nil
	}
	return addOwner(ctx, r.Client, node.Run.DeepCopy(), node.Parent.Run)
}

// addOwner leaves any controller that object has in place.
func addOwner(ctx context.Context, writer client.Writer, object client.Object, owner *v1.AgentRun) error {
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	reference := workerpod.OwnerReference(owner)
	reference.Controller = new(metav1.GetControllerOfNoCopy(object) == nil)
	object.SetOwnerReferences(append(object.GetOwnerReferences(), reference))
	return ignoreChanged(writer.Patch(ctx, object, patch))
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
		unwanted := agentrun.IsOldPod(run, pod.Name) || current.DeletePod && pod.Name == run.Status.Execution.PodName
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

func (r *RunReconciler) markEvictable(ctx context.Context, current step) error {
	pod, execution := current.pod, current.node.Run.Status.Execution
	if pod == nil || pod.Name != execution.PodName || execution.State == v1.ExecutionEnded {
		return nil
	}
	marked := pod.DeepCopy()
	for key, value := range workerpod.EvictionAnnotations(current.Evictable) {
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, key, value)
	}
	if maps.Equal(marked.Annotations, pod.Annotations) {
		return nil
	}
	return ignoreChanged(r.Client.Patch(ctx, marked, client.MergeFrom(pod)))
}

// expire deletes a run past its TTL, unless it has changed since the decision.
func (r *RunReconciler) expire(ctx context.Context, current step) error {
	if !current.DeleteRun {
		return nil
	}
	run := current.node.Run.DeepCopy()
	return ignoreChanged(r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion}))
}
