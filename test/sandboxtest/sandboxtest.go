// Package sandboxtest runs the real sandbox inside a test's process.
package sandboxtest

import (
	"io"
	"os"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/sandbox"
	"agentrun.dev/agentrun/internal/secret"
)

// Start returns a sandbox on dir that masks secrets, and has a clean environment and a home of its own.
func Start(t testing.TB, dir string, secrets ...string) *sandboxapi.Peer {
	t.Helper()
	home := t.TempDir()
	peer, stop := sandbox.InProcess(sandbox.Options{
		Dir: dir, StateDir: t.TempDir(), Home: home, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home},
		Masker: secret.NewMasker(secrets...), Log: io.Discard,
	})
	t.Cleanup(stop)
	return peer
}
