package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/pluginbin"
)

// measureHandoff hands off one edited file, from clones of a small and a large repository.
func measureHandoff(ctx context.Context, b *bench) ([]row, error) {
	root := b.program.TempDir()
	forge, err := b.serveGit(root)
	if err != nil {
		return nil, err
	}
	run, _ := b.newRun("model", always(modelserver.Say("Done.")))
	if err := b.Create(ctx, &v1.AgentTemplate{ObjectMeta: b.meta(v1.DefaultTemplateName), Spec: v1.AgentTemplateSpec{Settings: run.Spec.Settings}}); err != nil {
		return nil, err
	}
	small, smallErr := b.newLaptop(ctx, root, forge, 10, run.Spec.Model)
	large, largeErr := b.newLaptop(ctx, root, forge, 50_000, run.Spec.Model)
	if err := errors.Join(smallErr, largeErr); err != nil {
		return nil, err
	}
	// Until its files are older than its index, git reads them all.
	time.Sleep(2 * time.Second)
	rows, err := compare(row{what: "handoff until uploaded, 50,000 files", baseline: "10 files", target: noTarget}, 5, 0, large.timeHandoff, small.timeHandoff)
	if err != nil {
		return nil, err
	}
	largePack, largeErr := large.packBytes()
	smallPack, smallErr := small.packBytes()
	rows = append(rows, row{what: "its snapshot", unit: "B", measured: largePack, baseline: "10 files", floor: smallPack, target: noTarget})
	return rows, errors.Join(largeErr, smallErr)
}

// serveGit serves the repositories in a folder to pods, and returns its URL.
func (b *bench) serveGit(dir string) (string, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}}
	go func() { _ = server.Serve(listener) }()
	b.cleanUps = append(b.cleanUps, func(context.Context) error { return server.Close() })
	return "http://" + b.address(listener.Addr()), nil
}

// laptop is a clone with one edited file and a local session.
type laptop struct {
	*bench
	ctx               context.Context
	plugin, home, dir string
}

func (b *bench) newLaptop(ctx context.Context, root, forge string, files int, model *v1.Model) (l laptop, err error) {
	name := fmt.Sprint("repo-", files)
	l = laptop{bench: b, ctx: ctx, home: root, dir: filepath.Join(root, "clones", name)}
	if l.plugin, err = pluginbin.Path(); err != nil {
		return l, err
	}
	if err := makeRepository(ctx, filepath.Join(root, name), files); err != nil {
		return l, err
	}
	if _, err := output(exec.CommandContext(ctx, "git", "clone", "--quiet", forge+"/"+name, l.dir)); err != nil {
		return l, err
	}
	_, statusErr := output(exec.CommandContext(ctx, "git", "-C", l.dir, "status"))
	err = l.command("local", "Begin.", "--model", model.Name, "--base-url", model.BaseURL).Run()
	return l, errors.Join(statusErr, err, os.WriteFile(filepath.Join(l.dir, fileName(0)), []byte("edited\n"), 0o600))
}

func (l laptop) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.ctx, l.plugin, append([]string{"--namespace", l.namespace}, args...)...)
	command.Dir, command.Env = l.dir, append(os.Environ(), "XDG_STATE_HOME="+l.home)
	return command
}

// timeHandoff ends when the laptop may be closed. The pod's clone is git's own time.
func (l laptop) timeHandoff(int) (time.Duration, error) {
	command := l.command("handoff")
	said, err := command.StderrPipe()
	start := time.Now()
	if err := errors.Join(err, command.Start()); err != nil {
		return 0, err
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	var last string
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if last = lines.Text(); strings.HasPrefix(last, "Uploaded.") {
			return time.Since(start), l.clear(l.ctx)
		}
	}
	return 0, errors.New(last)
}

func (l laptop) packBytes() (samples, error) {
	taken, err := snapshot.Take(l.ctx, snapshot.Options{Dir: l.dir})
	if err != nil {
		return nil, err
	}
	return samples{float64(taken.PackBytes)}, taken.Close()
}
