package checkpoint

import (
	"context"

	"agentrun.dev/agentrun/internal/workspace/objects"
)

// maxNested bounds the work of a restore. The files of further repositories are stored as any others.
const maxNested = 64

// SaveClone is Save for repositories that have just been cloned. It stores no file
// a second time that their own packs hold, which nothing has yet been able to damage.
func (k *Keeper) SaveClone(ctx context.Context) (string, error) {
	k.isClone = true
	defer func() { k.isClone = false }()
	return k.Save(ctx)
}

// adoptNested returns the packs whose objects the draft's pack can leave out.
func (k *Keeper) adoptNested(ctx context.Context) ([]objects.Nested, error) {
	if !k.isClone {
		return nil, nil
	}
	entries, err := k.store.List(ctx, k.draft.Tree)
	if err != nil {
		return nil, err
	}
	nested := objects.FindNested(entries)
	nested = nested[:min(len(nested), maxNested)]
	return nested, k.store.Adopt(ctx, nested, true)
}
