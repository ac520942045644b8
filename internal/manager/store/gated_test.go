package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/manager/store"
)

func TestAGatedBucketIsLeftAloneUntilItsCheckHasPassedOnce(t *testing.T) {
	ctx, plain := t.Context(), openBucket(t, "mem://")
	must(t, plain.Create(ctx, "folder/old", strings.NewReader("kept")))
	refusal := errors.New("another store")
	verdict := refusal
	gated := store.Gated(plain, func(context.Context) error { return verdict })

	_, openErr := gated.Open(ctx, "folder/old")
	_, listErr := gated.List(ctx, "folder")
	for _, err := range []error{openErr, listErr, gated.Create(ctx, "folder/new", strings.NewReader("")), gated.RemoveAll(ctx, "folder")} {
		fails(t, err, refusal, "another store")
	}

	for _, verdict = range []error{nil, refusal} {
		items, err := gated.List(ctx, "folder")
		must(t, err)
		same(t, []string{items[0].Name}, "old")
	}
}
