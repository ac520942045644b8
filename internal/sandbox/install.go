//go:build unix

package sandbox

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/workspace"
)

func (s *sandbox) handleInstall() {
	// The worker makes these calls one after the other, during set-up.
	var installing *workspace.Installing
	sandboxapi.HashKeyFiles.Handle(s.worker, func(_ context.Context, patterns []string) (string, error) {
		hash, err := s.files().HashKeyFiles(patterns)
		return hash, withReason(err)
	})
	sandboxapi.BeginInstall.Handle(s.worker, func(ctx context.Context, _ sandboxapi.None) (_ sandboxapi.None, err error) {
		installing, err = s.files().BeginInstall(ctx, s.Home)
		return sandboxapi.None{}, withReason(err)
	})
	sandboxapi.EndInstall.Handle(s.worker, func(ctx context.Context, recipe string) (installed sandboxapi.Installed, err error) {
		installed.Install.Message, installed.NotShared, err = installing.End(ctx, recipe)
		installing = nil
		return installed, withReason(err)
	})
	sandboxapi.RestoreInstall.Handle(s.worker, func(ctx context.Context, request sandboxapi.RestoreInstallRequest) (bool, error) {
		restored, err := s.files().RestoreInstall(ctx, s.Home, request.Install.Message, request.OnClone, func() (bool, error) {
			return sandboxapi.RecipeHolds.Call(ctx, s.worker, request.Install.Message.GetRecipe())
		})
		return restored, withReason(err)
	})
}
