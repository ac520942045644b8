package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "agentrun.dev/agentrun/api/v1"
)

// SetupTriggers adds the triggers' controller to a manager that has had Setup.
func SetupTriggers(ctx context.Context, mgr manager.Manager, triggers *Triggers, namespaces []string) error {
	listeners, err := listenerCache(mgr, namespaces)
	if err != nil {
		return err
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &v1.AgentTrigger{})
	if err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, trigger any) { triggers.announce(trigger.(client.Object).GetNamespace()) },
	}); err != nil {
		return err
	}
	r := &TriggerReconciler{Triggers: triggers, Listeners: listeners}
	ofListener := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return requests(object, []string{object.GetLabels()[v1.ListenerLabel]})
	})
	return errors.Join(mgr.Add(listeners), mgr.Add(announcer{triggers}), builder.ControllerManagedBy(mgr).
		For(&v1.AgentTrigger{}).
		WithOptions(controllerOptions(4)).
		WatchesRawSource(source.Func(r.watchRuns)).
		WatchesRawSource(source.Kind[client.Object](listeners, &corev1.Pod{}, ofListener)).
		WatchesRawSource(source.Kind[client.Object](listeners, &corev1.Service{}, ofListener)).
		WatchesMetadata(&v1.AgentTemplate{}, handler.EnqueueRequestsFromMapFunc(r.triggersOfTemplate)).
		Complete(r))
}

// listenerCache is apart from the manager's, which holds only workers' pods.
func listenerCache(mgr manager.Manager, namespaces []string) (cache.Cache, error) {
	options, err := CacheOptions(namespaces)
	if err != nil {
		return nil, err
	}
	isListener, err := labels.Parse(v1.ListenerLabel)
	if err != nil {
		return nil, err
	}
	return cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces: options.DefaultNamespaces, DefaultLabelSelector: isListener, DefaultTransform: cache.TransformStripManagedFields(),
	})
}

// triggersOf names the triggers that started or follow a run.
func triggersOf(run *v1.AgentRun) (names []string) {
	if name := run.Labels[v1.TriggerLabel]; name != "" {
		names = append(names, name)
	}
	for _, pull := range run.Status.PullRequests {
		if pull.Trigger != "" {
			names = append(names, pull.Trigger)
		}
	}
	return names
}

func (r *TriggerReconciler) watchRuns(ctx context.Context, queue requestQueue) error {
	enqueue := func(run *v1.AgentRun) {
		for _, request := range requests(run, triggersOf(run)) {
			queue.Add(request)
		}
	}
	known, err := r.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if before == nil || after == nil || before.Status.Phase != after.Status.Phase || !slices.Equal(triggersOf(before), triggersOf(after)) {
			enqueue(cmp.Or(after, before))
		}
	})
	for _, run := range known {
		enqueue(run)
	}
	return err
}

func (r *TriggerReconciler) triggersOfTemplate(ctx context.Context, template client.Object) (found []reconcile.Request) {
	var all v1.AgentTriggerList
	if err := r.Client.List(ctx, &all, client.InNamespace(template.GetNamespace())); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list a template's triggers")
	}
	for i := range all.Items {
		if all.Items[i].Spec.TemplateName == template.GetName() {
			found = append(found, requestFor(&all.Items[i]))
		}
	}
	return found
}

// announcer tells listeners of their runs' changes.
type announcer struct{ triggers *Triggers }

// NeedLeaderElection lets any replica serve any listener.
func (announcer) NeedLeaderElection() bool { return false }

func (a announcer) Start(ctx context.Context) error {
	_, err := a.triggers.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if run := cmp.Or(after, before); len(triggersOf(run)) > 0 {
			a.triggers.announce(run.Namespace)
		}
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The manager is stopping.
	}
	return err
}
