package controllers

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

const (
	podOwnerIndex     = "owningRun"
	podPoolIndex      = "pool"
	hasPoolIndex      = "hasPool"
	unsettledRunIndex = "unsettledRun"
)

// Index is a lookup that the cache behind Dependencies.Client must offer.
type Index struct {
	Object  client.Object
	Name    string
	Extract client.IndexerFunc
}

// Indexes lists the lookups that the controllers make.
func Indexes() []Index {
	return []Index{
		{&corev1.Pod{}, podOwnerIndex, func(pod client.Object) []string {
			return []string{string(agentrun.OwningRun(pod))}
		}},
		{&corev1.Pod{}, podPoolIndex, func(pod client.Object) []string {
			_, template := workerpod.PoolOf(pod)
			return []string{string(template)}
		}},
		{&v1.AgentTemplate{}, hasPoolIndex, func(template client.Object) []string {
			return []string{strconv.FormatBool(agentrun.WarmReplicas(template.(*v1.AgentTemplate)) > 0)}
		}},
		{&v1.AgentMessage{}, unsettledRunIndex, func(object client.Object) []string {
			if message := object.(*v1.AgentMessage); !message.Status.Phase.Settled() {
				return []string{message.Spec.Run}
			}
			return nil
		}},
	}
}

var unsettledSelector = fields.AndSelectors(
	fields.OneTermNotEqualSelector("status.phase", string(v1.MessageDelivered)),
	fields.OneTermNotEqualSelector("status.phase", string(v1.MessageRejected)),
)

// unsettledMessages returns shared objects, which must not be changed.
func unsettledMessages(ctx context.Context, cached client.Reader, run types.NamespacedName) ([]*v1.AgentMessage, error) {
	var list v1.AgentMessageList
	err := cached.List(ctx, &list, client.InNamespace(run.Namespace), client.MatchingFields{unsettledRunIndex: run.Name}, client.UnsafeDisableDeepCopy)
	return pointersTo(list.Items), err
}

// CacheOptions cache only workers' pods, and only what is read of each object.
// No namespaces means all.
func CacheOptions(namespaces []string) (cache.Options, error) {
	isWorker, err := labels.NewRequirement(v1.RunLabel, selection.Exists, nil)
	if err != nil {
		return cache.Options{}, err
	}
	options := cache.Options{
		DefaultTransform:            strip,
		ReaderFailOnMissingInformer: true,
		ByObject:                    map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: labels.NewSelector().Add(*isWorker)}},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	return options, nil
}

func strip(cached any) (any, error) {
	if object, ok := cached.(client.Object); ok {
		agentrun.TrimManagedFields(object)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	switch object := cached.(type) {
	case *corev1.Pod:
		object.Spec = corev1.PodSpec{}
		for i, status := range object.Status.ContainerStatuses {
			object.Status.ContainerStatuses[i] = corev1.ContainerStatus{Name: status.Name, State: status.State}
		}
	case *v1.AgentRun:
		runcache.Compact(object)
	case *v1.AgentMessage:
		if object.Status.Phase.Settled() {
			object.Spec.Text = ""
		}
	}
	return cached, nil
}
