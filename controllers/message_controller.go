package controllers

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agentmessages,verbs=patch;delete
// +kubebuilder:rbac:groups=agentrun.dev,resources=agentmessages/status,verbs=update

// MessageReconciler says in each message's status what its run has done with it.
type MessageReconciler struct{ *Runs }

// Reconcile brings a message's status, owner and annotation up to date.
func (r *MessageReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	message, err := getIfExists[v1.AgentMessage](ctx, r.Client, req.NamespacedName)
	if message == nil {
		return reconcile.Result{}, err
	}
	runKey := sibling(message, message.Spec.Run)
	run := r.Cache.Get(runKey)
	plan := agentrun.DecideMessage(message, run, r.Clock.Now())
	if plan.RunIsGone {
		if run, err = r.Lookup(ctx, runKey); err != nil {
			return reconcile.Result{}, err
		}
		plan = agentrun.DecideMessage(message, run, r.Clock.Now())
	}

	// Status is written first. It records the message's resourceVersion as its order, and
	// the patch below changes that.
	if !equality.Semantic.DeepEqual(plan.Status, message.Status) {
		message.Status = plan.Status
		if err := r.Client.Status().Update(ctx, message); err != nil {
			return reconcile.Result{}, ignoreChanged(err)
		}
	}
	wanted := metadata{id: plan.Annotation, user: plan.Status.User}
	if run != nil && plan.Status.RunUID == run.UID {
		// A run has its root's labels.
		wanted.root = run
	}
	switch {
	case !plan.GoesWithRun:
		_, err = patchMetadata(ctx, r.Client, message, wanted)
	case plan.RunIsGone:
		err = ignoreChanged(r.Client.Delete(ctx, message, client.Preconditions{UID: &message.UID}))
	default:
		wanted.owner = run
		_, err = patchMetadata(ctx, r.Client, message, wanted)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return revisit(plan.RevisitAt, r.Clock.Now()), nil
}

// SetupWithManager has a message reconciled when it or its run's inbox changes.
func (r *MessageReconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		For(&v1.AgentMessage{}).
		WithOptions(controllerOptions(4)).
		WatchesRawSource(source.Func(r.watchRuns)).
		Complete(r)
}

func (r *MessageReconciler) watchRuns(ctx context.Context, queue requestQueue) error {
	_, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if before != nil && after != nil && !agentrun.IsWaking(&before.Status) && before.Status.Phase == after.Status.Phase &&
			equality.Semantic.DeepEqual(before.Status.Ledger.Inbox, after.Status.Ledger.Inbox) {
			return
		}
		messages, err := unsettledMessages(ctx, r.Client, client.ObjectKeyFromObject(cmp.Or(after, before)))
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot list a run's messages")
		}
		for _, message := range messages {
			// A new message has a timer of its own, in case the worker never takes up the turn.
			if after == nil || !agentrun.IsWaking(&after.Status) || message.Status.Phase != "" {
				queue.Add(requestFor(message))
			}
		}
	})
	return err
}
