package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// pod is an execution with a home, whose set-up has run.
type pod struct {
	*execution
	home, missing string
}

const overlaySetup = `
	[ -d .git ] || { git init -q .; printf '%s\n' deps .venv reports '*.bin' >.gitignore; }
	mkdir -p deps/a deps/b "$HOME/.tool"; echo installed | tee deps/a/index deps/b/index >"$HOME/.tool/state"
	head -c 300000 /dev/urandom >deps/large; echo "token=from-setup" >"$HOME/.npmrc"`

func startPod(t *testing.T, store *blobs, checkpoint, setup string) *pod {
	p := &pod{execution: newExecution(t, store, &pb.WorkspaceConfig{MaxBytes: 1 << 20}).prepare(checkpoint)}
	p.home = filepath.Join(filepath.Dir(p.dir), "home")
	must(t, os.Mkdir(p.home, 0o700))
	p.do(setup)
	missing, err := p.RestoreOverlay(t.Context(), p.home, []string{".skipped"})
	must(t, err)
	p.missing = strings.Join(missing, "\n")
	return p
}

func (p *pod) do(script string) string { return p.sh(`HOME=$(dirname "$PWD")/home; ` + script) }

func (p *pod) shows(script, want string) {
	p.t.Helper()
	if got := strings.TrimSpace(p.do(script)); got != want {
		p.t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

func (p *pod) leave() string {
	must(p.t, p.SaveOverlay(p.t.Context()))
	return p.checkpoint()
}

func (p *pod) replace() *pod { return startPod(p.t.(*testing.T), p.blobs, p.leave(), overlaySetup) }

func TestWhatTheAgentMadeOutsideGit(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(t *testing.T, p *pod){
		"comes back after set-up, with its modes, links, times and deletions": func(_ *testing.T, p *pod) {
			p.do(`mkdir -p .venv/bin reports/empty ~/.local/bin ~/go/mod; echo patched >deps/a/index; rm -r deps/b ~/.tool
				ln -s /bin/sh .venv/bin/python; echo 'echo tool' >~/.local/bin/t; chmod 755 ~/.local/bin/t
				echo f >~/go/mod/f; touch -d @1000000000 ~/go/mod/f; chmod 555 ~/go/mod`)
			p.replace().replace().shows(`cat deps/a/index; echo deps/* reports/*; ls -A ~ | xargs; readlink .venv/bin/python; ~/.local/bin/t; stat -c %a ~/go/mod; stat -c %Y ~/go/mod/f`,
				"patched\ndeps/a deps/large reports/empty\n.local .npmrc go\n/bin/sh\ntool\n555\n1000000000")
		},
		"is all that is stored, and only once": func(t *testing.T, p *pod) {
			p.do(`echo patched >deps/a/index`)
			id := p.leave()
			next := startPod(t, p.blobs, id, overlaySetup)
			if p.leave() != id || next.leave() != id || p.blobs.putBytes > 100_000 {
				t.Errorf("%d bytes were stored, in %d blobs", p.blobs.putBytes, p.blobs.puts)
			}
		},
		"stays the same through many pods": func(_ *testing.T, p *pod) {
			p.do(`mkdir reports; rm deps/b/index`)
			for range 10 {
				p.do(`n=$(ls reports | wc -l); echo >reports/$n; echo $n >~/count`)
				p = p.replace()
			}
			p.shows(`ls reports deps/b | xargs; cat ~/count`, "deps/b: reports: 0 1 2 3 4 5 6 7 8 9\n9")
		},
		"leaves out the cache, and logins, which it names": func(t *testing.T, p *pod) {
			p.do(`mkdir ~/.cache ~/.aws ~/.codex ~/.skipped; touch ~/.cache/x ~/.aws/credentials ~/.codex/auth.json ~/.codex/notes`)
			p = p.replace()
			p.shows(`cd; find . | sort | xargs`, ". ./.codex ./.codex/notes ./.npmrc ./.tool ./.tool/state")
			if want := "\"~/.aws\" (a login)\n\"~/.codex/auth.json\" (a login)"; p.missing != want {
				t.Errorf("it named %q", p.missing)
			}
		},
		"has its secrets masked": func(t *testing.T, p *pod) {
			p.masker.Add("made-up-token-0123456789")
			p.do(`echo key=made-up-token-0123456789 >~/.env; printf '\0made-up-token-0123456789' >core.bin`)
			p = p.replace()
			if p.shows(`cat ~/.env; echo *.bin`, "key=[masked secret]\n*.bin"); !strings.Contains(p.missing, "core.bin") {
				t.Errorf("it named %q", p.missing)
			}
		},
		"loses its largest folder past the limit, and goes back to set-up's": func(t *testing.T, p *pod) {
			p.do(`mkdir reports; echo kept >reports/r; echo patched >deps/a/index`)
			p = p.replace()
			p.do(`head -c 2000000 /dev/zero >deps/huge`)
			p = p.replace()
			if p.shows(`cat reports/r deps/a/index; echo deps/*`, "kept\ninstalled\ndeps/a deps/b deps/large"); !strings.Contains(p.missing, `deps" (too large: 1.9 MiB`) {
				t.Errorf("it named %q", p.missing)
			}
		},
		"gives way to the checkpoint once git no longer ignores it": func(t *testing.T, p *pod) {
			p.do(`echo old >x.bin`)
			p.leave()
			p.do(`sed -i /bin/d .gitignore; echo new >x.bin`)
			startPod(t, p.blobs, p.checkpoint(), overlaySetup).shows(`cat x.bin`, "new")
		},
		"is named by a merge, which does not bring it": func(t *testing.T, p *pod) {
			p.do(`mkdir .venv; touch .venv/parents`)
			base := p.leave()
			child := startPod(t, p.blobs, base, overlaySetup)
			child.do(`mkdir reports; touch reports/r`)
			result, err := p.Merge(t.Context(), "child", base, child.leave())
			if must(t, err); !strings.Contains(result.Report, "(1):\n  reports\n") {
				t.Errorf("the report is %q", result.Report)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, startPod(t, newBlobs(), "", overlaySetup))
		})
	}
}

func TestAHomeIsKeptBesideAnEmptyWorkspace(t *testing.T) {
	t.Parallel()
	p := startPod(t, newBlobs(), "", "true")
	if id := p.leave(); id != "" {
		t.Errorf("nothing has changed, but %s was stored", id)
	}
	p.do(`echo kept >~/notes`)
	startPod(t, p.blobs, p.leave(), "true").shows(`cat ~/notes; ls -A`, "kept")
}
