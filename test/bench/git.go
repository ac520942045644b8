package main

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/gitproxy"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// measureGit runs the worker's git proxy in this process, between real git and git http-backend behind TLS.
func measureGit(ctx context.Context, b *bench) ([]row, error) {
	root := b.program.TempDir()
	program, err := exec.LookPath("git")
	if err := errors.Join(err, makeRepository(ctx, filepath.Join(root, "origin.git"), 5000)); err != nil {
		return nil, err
	}
	host := httptest.NewTLSServer(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bench"},
	})
	defer host.Close()
	url := host.URL + "/origin.git"
	ca := filepath.Join(root, "ca.crt")
	repositories, err := remote.Resolve(root, []*pb.Repository{{Url: url, CredentialsDir: root, Push: []string{"*"}}})
	if err := errors.Join(err,
		os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: host.Certificate().Raw}), 0o600),
		os.WriteFile(filepath.Join(root, "token"), []byte("made-up-token"), 0o600),
	); err != nil {
		return nil, err
	}
	proxy, err := gitproxy.Start(gitproxy.Options{Repositories: repositories, EgressProxy: http.ProxyURL(nil), Masker: secret.NewMasker()})
	if err != nil {
		return nil, err
	}
	defer proxy.Close()
	proxied, err := remote.Configure(ctx, remote.Settings{Workspace: root, StateDir: filepath.Join(root, "state"), Proxy: proxy.Config()})
	if err != nil {
		return nil, err
	}
	direct := []string{"GIT_SSL_CAINFO=" + ca}
	timed := func(env []string, args ...string) (time.Duration, error) {
		// Package cgi refuses a body in chunks.
		command := exec.CommandContext(ctx, "git", append([]string{"-c", "http.postBuffer=64m"}, args...)...)
		command.Dir, command.Env = root, slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + root}, env)
		start := time.Now()
		_, err := output(command)
		return time.Since(start), err
	}
	push := func(env []string) func(int) (time.Duration, error) {
		return func(int) (time.Duration, error) {
			noise := make([]byte, 1<<20)
			_, _ = rand.Read(noise)
			err := os.WriteFile(filepath.Join(root, "work", fileName(0)), noise, 0o600)
			if _, commitErr := timed(proxied, "-C", "work", "commit", "-qam", "noise"); err != nil || commitErr != nil {
				return 0, errors.Join(err, commitErr)
			}
			return timed(env, "-C", "work", "push", "-q")
		}
	}
	clone := func(env []string) func(int) (time.Duration, error) {
		return func(int) (time.Duration, error) {
			took, err := timed(env, "clone", "-q", "--bare", url, "clone")
			return took, errors.Join(err, os.RemoveAll(filepath.Join(root, "clone")))
		}
	}
	if _, err := timed(direct, "clone", "-q", url, "work"); err != nil {
		return nil, err
	}
	const rounds = 10
	pushes, err := compare(row{what: "push of 1 MiB through the worker", baseline: "direct", target: 1.2}, rounds, 0, push(proxied), push(direct))
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("clone of 5,000 files and %d such pushes", 2*rounds)
	clones, err := compare(row{what: what, baseline: "direct", target: 1.2}, rounds, 0, clone(proxied), clone(direct))
	return append(pushes, clones...), err
}
