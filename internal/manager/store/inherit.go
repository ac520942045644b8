package store

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Inherit lets a tree read all the blobs that another owner can. It can be repeated.
func (s *Store) Inherit(ctx context.Context, from, tree Owner) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		used, err := listNames[string](ctx, s.bucket, s.key(from, usesFolder))
		for _, id := range used {
			if generation, ok := ParseGeneration(from.Namespace, id); ok {
				group.Go(func() error { return s.addUser(ctx, tree, generation) })
			}
		}
		return err
	})
	group.Go(func() error {
		own, err := s.Blobs(ctx, from)
		for id := range own {
			if err == nil {
				err = s.duplicateBlob(ctx, from, tree, id)
			}
		}
		return err
	})
	return group.Wait()
}
