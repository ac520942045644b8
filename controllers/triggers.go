package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/agentrun/triggers"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttriggers,verbs=get;list;watch
// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttriggers/status;agenttriggers/finalizers,verbs=update

// Triggers reads and writes on triggers' behalf, for their reconciler and for the gateway.
type Triggers struct {
	*Runs
	// changes holds, for each namespace that a listener waits on, a channel to close at its next change.
	changes sync.Map
}

// Trigger returns the trigger whose listener a pod is, or agentrun.ErrNotCurrent.
func (t *Triggers) Trigger(ctx context.Context, key types.NamespacedName, pod types.UID) (*v1.AgentTrigger, error) {
	if !t.Cache.Synced() {
		return nil, errBehind
	}
	// A new pod may call before the cache has the status that names it.
	for _, reader := range []client.Reader{t.Client, t.Live} {
		trigger, err := getIfExists[v1.AgentTrigger](ctx, reader, key)
		if err != nil || trigger != nil && trigger.Status.Listener != nil && trigger.Status.Listener.PodUID == pod {
			return trigger, err
		}
	}
	return nil, agentrun.ErrNotCurrent
}

// Followed returns the runs that a trigger's listener may see and steer. They must not be changed.
func (t *Triggers) Followed(trigger *v1.AgentTrigger) []*v1.AgentRun {
	runs := slices.DeleteFunc(t.Cache.List(trigger.Namespace), func(run *v1.AgentRun) bool { return !triggers.Follows(trigger, run) })
	slices.SortFunc(runs, func(a, b *v1.AgentRun) int { return cmp.Compare(a.Name, b.Name) })
	return runs
}

// Follower returns the trigger that follows a run's pull request in a repository, or nil.
func (t *Triggers) Follower(ctx context.Context, run *v1.AgentRun, repository string) (*v1.AgentTrigger, error) {
	var all v1.AgentTriggerList
	err := t.Client.List(ctx, &all, client.InNamespace(run.Namespace))
	return triggers.Follower(all.Items, run, repository), err
}

// Changed returns a channel that is closed at the next change of a trigger, or of a run that one follows.
func (t *Triggers) Changed(namespace string) <-chan struct{} {
	changed, _ := t.changes.LoadOrStore(namespace, make(chan struct{}))
	return changed.(chan struct{})
}

func (t *Triggers) announce(namespace string) {
	if changed, ok := t.changes.LoadAndDelete(namespace); ok {
		close(changed.(chan struct{}))
	}
}

// Template returns the template of a trigger's runs, or nil. The fault says that a named one is missing.
func (t *Triggers) Template(ctx context.Context, trigger *v1.AgentTrigger) (*v1.AgentTemplate, *agentrun.Fault, error) {
	name := trigger.Spec.TemplateName
	template, err := getIfExists[v1.AgentTemplate](ctx, t.Live, sibling(trigger, cmp.Or(name, v1.DefaultTemplateName)))
	if err == nil && template == nil && name != "" {
		return nil, &agentrun.Fault{Reason: v1.ReasonTemplateNotFound, Message: fmt.Sprintf("the AgentTemplate %q does not exist: create it", name)}, nil
	}
	return template, nil, err
}

// CreateRun creates a trigger's run, unless it exists already. The fault says why that is refused.
func (t *Triggers) CreateRun(ctx context.Context, trigger *v1.AgentTrigger, run *v1.AgentRun) (*agentrun.Fault, error) {
	err := t.Client.Create(ctx, run)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return &agentrun.Fault{Reason: v1.ReasonRunRefused, Message: err.Error()}, nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	other, err := t.Lookup(ctx, client.ObjectKeyFromObject(run))
	if other != nil && (!triggers.Started(trigger.Name, other) || !triggers.SameSubject(run, other)) {
		return &agentrun.Fault{Reason: v1.ReasonRunRefused, Message: fmt.Sprintf("another AgentRun has the name %q: delete it", run.Name)}, nil
	}
	return nil, err
}

// Tell applies what a listener has learned, and returns the run as it is then stored.
func (t *Triggers) Tell(ctx context.Context, run *v1.AgentRun, report agentrun.Report) (*v1.AgentRun, error) {
	step, err := t.advance(ctx, client.ObjectKeyFromObject(run), callerFacts{report: report})
	if err != nil {
		return nil, err
	}
	return step.node.Run, nil
}

// Edit stores what change does to a run's annotations or spec.
func (t *Triggers) Edit(ctx context.Context, run *v1.AgentRun, change func(*v1.AgentRun)) error {
	before, after := run.DeepCopy(), run.DeepCopy()
	// The patch then names the UID, and the API server refuses it for a later run of this name.
	before.UID = ""
	change(after)
	err := t.Client.Patch(ctx, after, client.MergeFrom(before))
	if err == nil {
		t.Cache.Refresh(after)
	}
	return err
}

// UpdateStatus is the one place that writes a trigger's status. After a conflict it applies change to the fresh trigger.
func (t *Triggers) UpdateStatus(ctx context.Context, trigger *v1.AgentTrigger, change func(*v1.AgentTrigger)) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		changed := trigger.DeepCopy()
		if change(changed); equality.Semantic.DeepEqual(changed.Status, trigger.Status) {
			return nil
		}
		err := t.Client.Status().Update(ctx, changed)
		if apierrors.IsConflict(err) {
			fresh, readErr := getIfExists[v1.AgentTrigger](ctx, t.Live, client.ObjectKeyFromObject(trigger))
			if fresh == nil || fresh.UID != trigger.UID {
				return readErr
			}
			// What was decided is of the spec that was read.
			fresh.Spec, fresh.Generation = trigger.Spec, trigger.Generation
			trigger = fresh
		}
		return err
	}))
}

// LiveRuns lists a trigger's runs with these further labels, as the API server has them.
func (t *Triggers) LiveRuns(ctx context.Context, trigger *v1.AgentTrigger, labels map[string]string) ([]*v1.AgentRun, error) {
	selector := client.MatchingLabels{v1.TriggerLabel: trigger.Name}
	maps.Copy(selector, labels)
	var list v1.AgentRunList
	err := t.Live.List(ctx, &list, client.InNamespace(trigger.Namespace), selector)
	runs := make([]*v1.AgentRun, len(list.Items))
	for i := range list.Items {
		runs[i] = &list.Items[i]
	}
	return runs, err
}
