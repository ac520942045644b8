package follow

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Query selects objects of one kind.
type Query[T client.Object] struct {
	Cluster client.WithWatch
	Options []client.ListOption
	// Lost, if set, is told when the API server is out of reach. The next Update shows that it is back.
	Lost func(error)

	newList func() client.ObjectList
}

// Runs selects AgentRuns.
func Runs(cluster client.WithWatch, options ...client.ListOption) Query[*v1.AgentRun] {
	return Query[*v1.AgentRun]{Cluster: cluster, Options: options, newList: func() client.ObjectList { return &v1.AgentRunList{} }}
}

// Children selects the runs whose parent is this one.
func Children(cluster client.WithWatch, parent *v1.AgentRun) Query[*v1.AgentRun] {
	return Runs(cluster, client.InNamespace(parent.Namespace), client.MatchingFields{"spec.parent": parent.Name})
}

// Messages selects AgentMessages.
func Messages(cluster client.WithWatch, options ...client.ListOption) Query[*v1.AgentMessage] {
	return Query[*v1.AgentMessage]{Cluster: cluster, Options: options, newList: func() client.ObjectList { return &v1.AgentMessageList{} }}
}

// Only selects the one object of this name.
func Only(key client.ObjectKey) []client.ListOption {
	return []client.ListOption{client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name}}
}

// List returns the objects as they are now.
func (q Query[T]) List(ctx context.Context) ([]T, error) {
	items, _, err := q.list(ctx)
	return items, err
}

// list asks for pages, as kubectl does, since an API server builds each answer in memory.
func (q Query[T]) list(ctx context.Context) (items []T, version string, err error) {
	list, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := q.newList()
		return page, q.Cluster.List(ctx, page, append(slices.Clip(q.Options), client.Limit(options.Limit), client.Continue(options.Continue))...)
	}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, "", err
	}
	if version, err = meta.NewAccessor().ResourceVersion(list); err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(T))
		return nil
	})
	return items, version, err
}
