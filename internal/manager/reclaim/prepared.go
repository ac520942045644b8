package reclaim

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	lookForRoomEvery = 15 * time.Second
	expireEvery      = time.Hour
)

func (r *Reclaimer) keepExpiring(ctx context.Context) {
	var expiredAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookForRoomEvery):
		}
		due := time.Since(expiredAt) > expireEvery
		// Without this, an idle manager would keep listing its bucket.
		if !due && !r.store.Fullest(ctx).Low() {
			continue
		}
		if err := r.ExpirePrepared(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot remove the clones and installs that nothing uses")
		}
		expiredAt = time.Now()
	}
}

// ExpirePrepared removes the shared clones and installs that no tree builds on, if they have expired
// or their namespace is low on room. Unlike the other methods, it may be called at any time.
func (r *Reclaimer) ExpirePrepared(ctx context.Context) error {
	namespaces, err := r.store.Namespaces(ctx)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		generations, err := r.store.Generations(ctx, namespace, "")
		if err != nil {
			return err
		}
		low := len(generations) > 0 && r.store.Room(ctx, namespace).Low()
		for _, generation := range generations {
			state, err := r.store.ReadGeneration(ctx, generation)
			if err == nil && (state.Expired(r.clock.Now()) || low && state.Shared()) {
				err = r.store.RemoveUnused(ctx, generation)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
