package workspace_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/gitproxy"
	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// TestMain also stands in for the agentrun program, which git runs as its helper.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == workspace.HelperCommand {
		if err := workspace.RunHelper(os.Args[2:], os.Stdin, os.Stdout, os.Stderr); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	kept := map[string]string{"PATH": os.Getenv("PATH"), "TMPDIR": os.TempDir(), "HOME": home, "GIT_CONFIG_SYSTEM": os.DevNull}
	os.Clearenv()
	for name, value := range kept {
		_ = os.Setenv(name, value)
	}
	syscall.Umask(0o022)
	m.Run()
}

// blobs keeps blobs in memory, and counts the traffic.
type blobs struct {
	mu         sync.Mutex
	data       map[string][]byte
	puts, gets int
	putBytes   int
	// failure, while set, fails every upload, and every download half way.
	failure error
}

func newBlobs() *blobs { return &blobs{data: map[string][]byte{}} }

func (b *blobs) Put(_ context.Context, content io.ReadSeeker) (string, error) {
	data, err := io.ReadAll(content)
	if err := errors.Join(err, b.failure); err != nil {
		return "", err
	}
	return b.add(data), nil
}

func (b *blobs) add(data []byte) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	id := fmt.Sprintf("%x", sha256.Sum256(data))
	b.data[id] = data
	b.puts++
	b.putBytes += len(data)
	return id
}

func (b *blobs) Get(_ context.Context, id string) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gets++
	data, found := b.data[id]
	switch {
	case !found:
		return nil, fs.ErrNotExist
	case b.failure != nil:
		return io.NopCloser(io.MultiReader(bytes.NewReader(data[:len(data)/2]), failingReader{b.failure})), nil
	default:
		return io.NopCloser(bytes.NewReader(data)), nil
	}
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// tester is what testing.TB and rapid.T have in common.
type tester interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// execution is one pod's workspace.
type execution struct {
	*workspace.Workspace
	t        tester
	dir      string
	state    string
	blobs    *blobs
	config   *pb.WorkspaceConfig
	masker   *secret.Masker
	warnings []string
}

func newExecution(t tester, store *blobs, config *pb.WorkspaceConfig) *execution {
	t.Helper()
	top, err := os.MkdirTemp("", "pod's files")
	must(t, err)
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, top).Run() })
	e := &execution{t: t, dir: top + "/workspace", state: top + "/state", blobs: store, config: config, masker: secret.NewMasker()}
	must(t, os.Mkdir(e.dir, 0o777))
	e.Workspace = workspace.New(workspace.Options{
		Dir: e.dir, StateDir: e.state, Config: behindProxy(t, config, nil, e.masker), Blobs: store, Masker: e.masker,
		Warn: func(text string) { e.warnings = append(e.warnings, text) },
	})
	return e
}

// behindProxy starts the worker's git proxy for a run named a, and returns config as the worker hands it on.
func behindProxy(t tester, config *pb.WorkspaceConfig, handoff *pb.Handoff, masker *secret.Masker) *pb.WorkspaceConfig {
	t.Helper()
	// Prepare reports what is wrong with them.
	repositories, _ := workspace.Repositories("/", config, handoff)
	if len(repositories) == 0 {
		return config
	}
	state, err := os.MkdirTemp("", "worker")
	must(t, err)
	program, err := os.Executable()
	must(t, err)
	proxy, err := gitproxy.Start(gitproxy.Options{
		RunName: "a", Repositories: repositories, StateDir: state, Helper: []string{program, workspace.HelperCommand},
		EgressProxy: http.ProxyURL(nil), Masker: masker,
	})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(proxy.Close(), os.RemoveAll(state))) })
	config = proto.CloneOf(config)
	config.GitProxy = proxy.Config()
	return config
}

// start returns a new run's first execution.
func start(t tester, repositories ...*pb.Repository) *execution {
	t.Helper()
	return newExecution(t, newBlobs(), &pb.WorkspaceConfig{Repositories: repositories}).prepare("")
}

func (e *execution) prepare(id string) *execution {
	e.t.Helper()
	must(e.t, e.Prepare(e.t.Context(), id, nil))
	return e
}

func (e *execution) checkpoint() string {
	e.t.Helper()
	id, err := e.Checkpoint(e.t.Context())
	must(e.t, err)
	return id
}

// next returns a new execution, or a child, that starts from the files as they are.
func (e *execution) next() *execution {
	e.t.Helper()
	return newExecution(e.t, e.blobs, e.config).prepare(e.checkpoint())
}

// try runs a script as the agent would.
func (e *execution) try(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = e.dir, append(os.Environ(), e.Env()...)
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (e *execution) sh(script string) string {
	e.t.Helper()
	output, err := e.try(script)
	if err != nil {
		e.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (e *execution) wantOutput(script, want string) {
	e.t.Helper()
	if got := e.sh(script); got != want {
		e.t.Errorf("%s printed:\n%s\nwant:\n%s", script, got, want)
	}
}

// files describes every node by its path: type, permissions and content.
func (e *execution) files() map[string]string {
	e.t.Helper()
	files := map[string]string{}
	must(e.t, filepath.Walk(e.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == e.dir {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		files[path[len(e.dir)+1:]] = fmt.Sprintf("%v %.8x %s", info.Mode(), sha256.Sum256(content), target)
		return err
	}))
	return files
}

func wantSameFiles(t tester, got, want map[string]string) {
	t.Helper()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if got[path] != want[path] {
			t.Errorf("%q is %q, want %q", path, got[path], want[path])
		}
	}
}

// without drops paths, and all below them.
func without(files map[string]string, paths ...string) map[string]string {
	maps.DeleteFunc(files, func(file, _ string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(file+"/", path+"/") })
	})
	return files
}

func wantReason(t tester, err error, reason string, phrases ...string) {
	t.Helper()
	if final, ok := errors.AsType[*workspace.Error](err); !ok || final.Reason != reason {
		t.Fatalf("got the error %v, want one with the reason %s", err, reason)
	}
	wantPhrases(t, err.Error(), phrases...)
}

func wantPhrases(t tester, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// mount writes a Secret's keys into dir, as the kubelet would, and returns dir.
func mount(t tester, dir string, keys map[string]string) string {
	t.Helper()
	for key, value := range keys {
		must(t, os.WriteFile(filepath.Join(dir, "next"), []byte(value), 0o440))
		must(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, key)))
	}
	return dir
}

// newRepo is a script that makes the repository app, with one commit, and enters it.
const newRepo = `git init -qb main app; cd app; seq 9 >a; echo b >b; git add .; git commit -qm first
`
