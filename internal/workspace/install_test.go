package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

// beforeInstall returns a pod as its image and its clone leave it.
func beforeInstall(t tester, store *blobs) *pod {
	p := &pod{execution: newExecution(t, store, nil).prepare("")}
	p.home = filepath.Join(filepath.Dir(p.dir), "home")
	must(t, os.Mkdir(p.home, 0o700))
	p.do(`git init -q .; echo deps >.gitignore; echo image | tee ~/.profile >~/old`)
	return p
}

func (p *pod) install(script string) *pb.Install {
	installing, err := p.BeginInstall(p.t.Context(), p.home)
	must(p.t, err)
	p.do(script)
	install, _, err := installing.End(p.t.Context(), "recipe")
	must(p.t, err)
	return install
}

func TestAnInstallIsRestoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	const (
		additions = `mkdir -p deps/a ~/.cache/mod; echo 1 | tee deps/a/f untracked >~/.cache/mod/f; ln -s a deps/link; chmod 555 ~/.cache/mod; `
		state     = `cd ..; find workspace home -printf '%p %m %l\n' | sort; cat home/.profile workspace/.git/config`
	)
	for name, c := range map[string]struct {
		script string
		// addsFirst says that every file is there before the question is asked.
		addsFirst bool
	}{
		"if it only adds files":  {additions, true},
		"if it changes one":      {additions + "echo more >>~/.profile", false},
		"if it removes one":      {additions + "rm ~/old", false},
		"if it configures hooks": {additions + "git config core.hooksPath deps/a", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := beforeInstall(t, newBlobs())
			before := first.do(state)
			install := first.install(c.script)
			for fits, want := range map[bool]string{true: first.do(state), false: before} {
				p := beforeInstall(t, first.blobs)
				restored, err := p.RestoreInstall(t.Context(), p.home, install, true, func() (bool, error) {
					_, missing := os.Lstat(filepath.Join(p.dir, "deps/link"))
					expect.Equal(t, "whether the last file came before the question", missing == nil, c.addsFirst)
					return fits, nil
				})
				must(t, err)
				expect.Equal(t, "whether it was restored", restored, fits)
				expect.Equal(t, "whether checkpoints name it", p.Install() != nil, fits)
				expect.Equal(t, "the files", p.do(state), want)
			}
		})
	}
}

func BenchmarkRestoreInstall(b *testing.B) {
	first := beforeInstall(b, newBlobs())
	install := first.install(`for d in $(seq 200); do mkdir -p deps/$d; seq 45000 | split -l 450 - deps/$d/f; done`)
	for b.Loop() {
		b.StopTimer()
		p := beforeInstall(b, first.blobs)
		b.StartTimer()
		_, err := p.RestoreInstall(b.Context(), p.home, install, true, func() (bool, error) { return true, nil })
		must(b, err)
		_, err = p.RestoreOverlay(b.Context(), p.home, nil)
		must(b, err)
	}
}
