package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
)

// refusalRetry is how often something that the API server has refused is tried again.
const refusalRetry = 10 * time.Second

// TriggerReconciler gives each trigger its listener or its scheduled runs, and lets its queued runs start.
type TriggerReconciler struct {
	*Triggers
	// Listeners reads listeners' pods and Services from a cache.
	Listeners client.Reader
}

// triggerOutcome is what a reconcile has found and done, for the trigger's status.
type triggerOutcome struct {
	fault     *agentrun.Fault
	revisitAt time.Time
	record    func(*v1.AgentTriggerStatus)
}

// Reconcile also runs for a trigger that is gone, since its runs stay.
func (r *TriggerReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	// A stale status would have a good listener replaced, or a time of the schedule run twice.
	trigger, err := getIfExists[v1.AgentTrigger](ctx, r.Live, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	all := r.Cache.List(req.Namespace)
	own := slices.DeleteFunc(slices.Clone(all), func(run *v1.AgentRun) bool { return !triggers.Started(req.Name, run) })
	var maxActiveRuns int32
	if trigger != nil {
		maxActiveRuns = trigger.Spec.MaxActiveRuns
	}
	queue := triggers.DecideQueue(maxActiveRuns, own)
	runsErr := errors.Join(r.release(ctx, queue.Release), r.assignFollowers(ctx, req.Namespace, all))
	if trigger == nil || trigger.DeletionTimestamp != nil {
		return reconcile.Result{}, runsErr
	}

	template, missing, err := r.Template(ctx, trigger)
	var outcome triggerOutcome
	switch {
	case err != nil:
	case trigger.Spec.Schedule != nil:
		outcome, err = r.keepSchedule(ctx, trigger, template, missing == nil)
	default:
		outcome, err = r.keepListener(ctx, trigger)
	}
	if err == nil {
		err = r.UpdateStatus(ctx, trigger, func(trigger *v1.AgentTrigger) {
			outcome.record(&trigger.Status)
			trigger.Status.ActiveRuns, trigger.Status.QueuedRuns = queue.Active, queue.Queued
			triggers.SetConditions(trigger, cmp.Or(expressionFault(trigger), missing, outcome.fault), r.Clock.Now())
		})
	}
	if err = errors.Join(err, runsErr); err != nil {
		return reconcile.Result{}, err
	}
	return revisit(outcome.revisitAt, r.Clock.Now()), nil
}

func expressionFault(trigger *v1.AgentTrigger) *agentrun.Fault {
	if trigger.Spec.Webhook != nil {
		if _, err := triggers.CompileWebhook(trigger.Spec.Webhook); err != nil {
			return &agentrun.Fault{Reason: v1.ReasonInvalidExpression, Message: err.Error()}
		}
	}
	return nil
}

func (r *TriggerReconciler) release(ctx context.Context, runs []*v1.AgentRun) error {
	for _, run := range runs {
		if err := ignoreChanged(r.Edit(ctx, run, func(run *v1.AgentRun) { delete(run.Annotations, v1.QueuedAnnotation) })); err != nil {
			return err
		}
	}
	return nil
}

// assignFollowers keeps each open pull request's trigger right as triggers come and go.
func (r *TriggerReconciler) assignFollowers(ctx context.Context, namespace string, runs []*v1.AgentRun) error {
	var all v1.AgentTriggerList
	if err := r.Client.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return err
	}
	for _, run := range runs {
		for _, pull := range run.Status.PullRequests {
			if pull.State != v1.PullRequestOpen {
				continue
			}
			name := triggers.Name(triggers.Follower(all.Items, run, pull.Repository))
			if name == pull.Trigger {
				continue
			}
			if _, err := r.Tell(ctx, run, agentrun.Followed{Repository: pull.Repository, Trigger: name}); err != nil && !errors.Is(err, errRunGone) {
				return err
			}
		}
	}
	return nil
}

func (r *TriggerReconciler) keepSchedule(ctx context.Context, trigger *v1.AgentTrigger, template *v1.AgentTemplate, mayStart bool) (triggerOutcome, error) {
	var outcome triggerOutcome
	var last, next *metav1.Time
	outcome.record = func(status *v1.AgentTriggerStatus) {
		status.LastScheduleTime, status.NextScheduleTime = cmp.Or(last, status.LastScheduleTime), next
	}
	now := r.Clock.Now()
	plan, err := triggers.DecideSchedule(trigger, nil, now)
	if err != nil {
		outcome.fault = &agentrun.Fault{Reason: v1.ReasonInvalidSchedule, Message: err.Error()}
		return outcome, nil //nolint:nilerr // It is the trigger's fault, and trying again would not mend it.
	}
	next, outcome.revisitAt = new(metav1.NewTime(plan.Next)), plan.Next
	if plan.Due.IsZero() || !mayStart {
		return outcome, nil
	}
	// The cache may lack a run that was created a moment ago.
	runs, err := r.LiveRuns(ctx, trigger, nil)
	if err != nil {
		return outcome, err
	}
	if plan, err = triggers.DecideSchedule(trigger, runs, now); err != nil || plan.Due.IsZero() {
		return outcome, err
	}
	for _, run := range plan.Cancel {
		if err := ignoreChanged(r.Edit(ctx, run, func(run *v1.AgentRun) { run.Spec.Cancel = v1.CancelTree })); err != nil {
			return outcome, err
		}
	}
	if outcome.fault, err = r.CreateRun(ctx, trigger, triggers.NewRun(trigger, template, plan.RunName, "")); outcome.fault != nil {
		outcome.revisitAt = now.Add(refusalRetry)
	} else {
		last = new(metav1.NewTime(plan.Due))
	}
	return outcome, err
}
