//go:build unix

package sandbox

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/sandbox/sessionfiles"
)

// useSession keeps one Keeper, so that each checkpoint stores only what is new.
func (s *sandbox) useSession(session sandboxapi.Session, use func(*sessionfiles.Keeper) error) error {
	s.sessionMu.Lock()
	defer s.sessionMu.Unlock()
	if s.session == nil {
		s.session = sessionfiles.New(sessionfiles.Options{
			Home: s.Home, Paths: session.Paths, StateDir: filepath.Join(s.StateDir, "session"),
			Blobs: blobs{s.worker}, Masker: s.Masker, MaxBytes: session.MaxBytes,
		})
	}
	return use(s.session)
}

func (s *sandbox) saveSession(ctx context.Context, session sandboxapi.Session) (stored sandboxapi.Stored, err error) {
	err = s.useSession(session, func(files *sessionfiles.Keeper) (err error) {
		stored.ID, err = files.Save(ctx)
		return err
	})
	return stored, err
}

func (s *sandbox) restoreSession(ctx context.Context, session sandboxapi.Session) (sandboxapi.None, error) {
	return sandboxapi.None{}, s.useSession(session, func(files *sessionfiles.Keeper) error { return files.Restore(ctx, session.Checkpoint) })
}

func (s *sandbox) placeSession(_ context.Context, session sandboxapi.Session, streams sandboxapi.Streams) (sandboxapi.None, error) {
	content, err := io.ReadAll(streams.In)
	if err != nil {
		return sandboxapi.None{}, err
	}
	return sandboxapi.None{}, s.useSession(session, func(files *sessionfiles.Keeper) error { return files.Place(session.File, content) })
}

func (s *sandbox) writeHomeFile(_ context.Context, name string, streams sandboxapi.Streams) (sandboxapi.None, error) {
	path := filepath.Join(s.Home, name)
	content, err := io.ReadAll(streams.In)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	return sandboxapi.None{}, err
}
