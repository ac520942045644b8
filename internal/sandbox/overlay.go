//go:build unix

package sandbox

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

func (s *sandbox) restoreOverlay(ctx context.Context, skip []string) (sandboxapi.RestoredOverlay, error) {
	missing, err := s.files().RestoreOverlay(ctx, s.Home, skip)
	return sandboxapi.RestoredOverlay{InPlace: s.InPlace, Missing: missing}, withReason(err)
}

func (s *sandbox) saveOverlay(ctx context.Context, _ sandboxapi.None) (sandboxapi.None, error) {
	return sandboxapi.None{}, withReason(s.files().SaveOverlay(ctx))
}
