package reclaim_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/manager/reclaim"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestASharedClone(t *testing.T) {
	generation := store.Generation{Namespace: "team", Key: strings.Repeat("a", 64), Number: 1}
	user := store.Owner{Namespace: "team", UID: "user"}
	exists := func(w *world) bool {
		w.must(w.leader.ExpirePrepared(w.t.Context()))
		generations, err := w.store.Generations(w.t.Context(), "team", "")
		w.must(err)
		return len(generations) > 0
	}
	for name, holds := range map[string]func(w *world, clone string) bool{
		"cannot be read by a tree that was not given it": func(w *world, clone string) bool {
			return store.IsMissing(w.store.CopyBlob(w.t.Context(), user, clone, io.Discard))
		},
		"stays past its expiry and its retirement while a tree builds on it, and then goes": func(w *world, clone string) bool {
			_, err := w.store.UsePrepared(w.t.Context(), user, generation)
			w.must(err)
			w.must(w.store.Remove(w.t.Context(), tree))
			w.must(w.store.Retire(w.t.Context(), generation))
			w.clock.Step(100 * time.Hour)
			stayed := exists(w)
			w.must(w.store.CopyBlob(w.t.Context(), user, clone, io.Discard))
			w.must(w.store.Remove(w.t.Context(), user))
			return stayed && !exists(w)
		},
		"stays unused until it expires": func(w *world, _ string) bool {
			w.must(w.store.Remove(w.t.Context(), tree))
			stayed := exists(w)
			w.clock.Step(25 * time.Hour)
			return stayed && !exists(w)
		},
		"goes at once if it is unused and room is low": func(w *world, _ string) bool {
			w.must(w.store.Remove(w.t.Context(), tree))
			w.leader = reclaim.New(w.cache, store.New(w.bucket, "cluster", store.Limits{Namespace: 100}), w.clock)
			return !exists(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			clone := w.upload("")
			for range 2 {
				w.must(w.store.SharePrepared(t.Context(), tree, generation, &pb.Prepared{Checkpoint: clone}))
			}
			w.leaves(clone)
			if !holds(w, clone) {
				t.Error("it does not")
			}
		})
	}
}
