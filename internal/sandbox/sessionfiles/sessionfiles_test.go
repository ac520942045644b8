package sessionfiles_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/sandbox/sessionfiles"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/test/blobs"
)

func TestAHandedOffSessionGoesOnlyAmongTheSessions(t *testing.T) {
	keeper := sessionfiles.New(sessionfiles.Options{Home: t.TempDir(), Paths: []string{".codex/sessions"}, StateDir: t.TempDir()})
	for path, allowed := range map[string]bool{
		".codex/sessions/2027/a.jsonl": true, ".codex/config.toml": false, ".codex/sessions/../config.toml": false, ".codex/sessions": false,
	} {
		if err := keeper.Place(path, []byte("{}\n")); (err == nil) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestASessionIsStoredWithoutTheRunsCredentials(t *testing.T) {
	const token = "tok-0123456789abcdef"
	for name, tc := range map[string]struct{ content, want, refusal string }{
		"text is masked, and stays JSON": {content: `{"assistant":"` + token + `"}`, want: `{"assistant":"` + secret.Mask + `"}`},
		"a database is kept as it is":    {content: "SQLite\x00assistant", want: "SQLite\x00assistant"},
		"a database with one is refused": {content: "SQLite\x00" + token, refusal: "session holds one of the run's credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			options := sessionfiles.Options{
				Home: t.TempDir(), Paths: []string{"s"}, StateDir: t.TempDir(), Blobs: &blobs.Memory{}, Masker: secret.NewMasker(token, "assistant"),
			}
			keeper := sessionfiles.New(options)
			if err := keeper.Place("s/session", []byte(tc.content)); err != nil {
				t.Fatal(err)
			}
			id, err := keeper.Save(t.Context())
			if tc.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), tc.refusal) {
					t.Fatalf("got %v, want %q", err, tc.refusal)
				}
				return
			}
			options.Home, options.StateDir = t.TempDir(), t.TempDir()
			if err == nil {
				err = sessionfiles.New(options).Restore(t.Context(), id)
			}
			if got, _ := os.ReadFile(filepath.Join(options.Home, "s/session")); err != nil || string(got) != tc.want {
				t.Errorf("got %q, %v, want %q", got, err, tc.want)
			}
		})
	}
}
