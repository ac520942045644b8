package follow

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// One passes each version of an object to done, until that says so, and returns
// the last version seen. It fails if the object is deleted.
func (q Query[T]) One(ctx context.Context, object T, done func(T) bool) (T, error) {
	q.Options = Only(client.ObjectKeyFromObject(object))
	err := q.Snapshots(ctx, 0, func(all []T) error {
		at := slices.IndexFunc(all, func(found T) bool { return found.GetUID() == object.GetUID() })
		if at < 0 {
			return fmt.Errorf("%q was deleted", object.GetName())
		}
		if object = all[at]; done(object) {
			return ErrStop
		}
		return nil
	})
	return object, err
}
