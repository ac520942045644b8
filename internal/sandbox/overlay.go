//go:build unix

package sandbox

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

func (s *sandbox) restoreOverlay(ctx context.Context, skip []string) ([]string, error) {
	missing, err := s.files().RestoreOverlay(ctx, s.Home, skip)
	return missing, withReason(err)
}

func (s *sandbox) saveOverlay(ctx context.Context, _ sandboxapi.None) (sandboxapi.None, error) {
	return sandboxapi.None{}, withReason(s.files().SaveOverlay(ctx))
}
