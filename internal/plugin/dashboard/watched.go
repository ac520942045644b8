package dashboard

import (
	"cmp"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/plugin/follow"
)

// watched is the objects that one page follows, by namespace and name.
type watched[T client.Object] struct {
	Items []T
	// Read is set once they have been listed.
	Read bool
	Lost error
}

// watch follows a query for as long as the visit lasts.
func watch[T client.Object](v *visit, query follow.Query[T]) *watched[T] {
	w := &watched[T]{}
	v.unanswered++
	answered := sync.OnceFunc(func() { v.unanswered-- })
	go persist(v.ctx, func() error {
		return query.Snapshots(v.ctx, maxRest, func(all []T) error {
			slices.SortFunc(all, func(a, b T) int {
				return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
			})
			v.tell(v.ctx, func() { *w = watched[T]{Items: all, Read: true}; answered() })
			return nil
		})
	}, func(err error) { v.tell(v.ctx, func() { w.Lost = err; answered() }) })
	return w
}

// within keeps the objects of one namespace, or with an empty one all.
func (w watched[T]) within(namespace string) *watched[T] {
	w.Items = slices.DeleteFunc(slices.Clone(w.Items), func(item T) bool { return namespace != "" && item.GetNamespace() != namespace })
	return &w
}

func namespacesOf[T client.Object](items []T) (namespaces []string) {
	for _, item := range items {
		namespaces = append(namespaces, item.GetNamespace())
	}
	return namespaces
}

// scope is the namespace that a page is about, or empty for all.
type scope struct {
	Namespace string
	// Namespaces are the choices, if the dashboard shows more than one.
	Namespaces []string
}

// scopeAmong takes the namespace from the dashboard, or else from the address, or else the fallback.
func (v *visit) scopeAmong(namespaces []string, fallback string) scope {
	s := scope{Namespace: cmp.Or(v.Namespace, v.request.URL.Query().Get("namespace"), fallback)}
	if v.Namespace == "" {
		if s.Namespace != "" {
			namespaces = append(namespaces, s.Namespace)
		}
		s.Namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	}
	return s
}
