package controllers

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"agentrun.dev/agentrun/internal/agentrun"
)

// RecordPush stores that a receiver needs a run's notification no more. A run that is gone needs nothing.
func (r *Runs) RecordPush(ctx context.Context, key types.NamespacedName, pushed agentrun.Pushed) error {
	if _, err := r.advance(ctx, key, callerFacts{report: pushed}); !errors.Is(err, errRunGone) {
		return err
	}
	return nil
}
