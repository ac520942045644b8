package gitproxy

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/gitserver"
)

const token = "made-up-token-0123456789"

// TestMain also stands in for the agentrun program, which git runs as its ssh.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == workspace.HelperCommand {
		if err := workspace.RunHelper(os.Args[2:], os.Stdin, os.Stdout, os.Stderr); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// forge is a private host with the repository team/app.
type forge struct {
	*gitserver.Repositories
	https *gitserver.HTTPS
	// url returns a repository's URL in the transport under test.
	url    func(name string) string
	secret map[string]string
}

// transports has SSH too, where sshd can be had.
var transports = map[string]func(*testing.T) *forge{"HTTPS": overHTTPS}

func overHTTPS(t *testing.T) *forge {
	f := &forge{Repositories: gitserver.NewRepositories(t)}
	f.Create("team/app", map[string]string{"README": "An app.\n"})
	f.https = f.StartHTTPS(gitserver.Loopback, token)
	f.url, f.secret = f.https.URL, map[string]string{"token": token, "ca.crt": f.https.CA}
	return f
}

func forEachTransport(t *testing.T, test func(*testing.T, *forge)) {
	t.Parallel()
	for name, start := range transports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func (f *forge) refs() string {
	return strings.Join(strings.Fields(f.Git("team/app", "for-each-ref", "--format=%(refname:short)")), " ")
}

// agent is real git in a clone of team/app, for the run fix, which has the descendant fix-child.
type agent struct {
	t     *testing.T
	proxy *Proxy
	dir   string
	env   []string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startProxy(t testing.TB, config *pb.Repository, keys map[string]string, edits ...func(*Options)) *Proxy {
	t.Helper()
	config.CredentialsDir = t.TempDir()
	for key, value := range keys {
		must(t, os.WriteFile(filepath.Join(config.GetCredentialsDir(), key), []byte(value), 0o600))
	}
	repositories, err := remote.Resolve("/workspace", []*pb.Repository{config})
	must(t, err)
	program, err := os.Executable()
	must(t, err)
	options := Options{
		RunName: "fix", Repositories: repositories, StateDir: t.TempDir(), Helper: []string{program, workspace.HelperCommand},
		IsDescendant: func(_ context.Context, name string) (bool, error) { return name == "fix-child", nil },
		EgressProxy:  http.ProxyURL(nil), Masker: secret.NewMasker(),
	}
	for _, edit := range edits {
		edit(&options)
	}
	proxy, err := Start(options)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}

func (f *forge) clone(t *testing.T, config *pb.Repository, edits ...func(*Options)) *agent {
	t.Helper()
	config.Url = f.url("team/app")
	a := &agent{t: t, proxy: startProxy(t, config, f.secret, edits...), dir: t.TempDir()}
	env, err := remote.Configure(t.Context(), remote.Settings{Workspace: a.dir, StateDir: t.TempDir(), Proxy: a.proxy.Config(), Helper: a.proxy.options.Helper})
	must(t, err)
	a.env = slices.Concat(env, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C"})
	a.succeeds("git clone -q " + config.GetUrl() + " .")
	return a
}

func (a *agent) try(script string) (string, error) {
	a.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = a.dir, a.env
	printed, err := command.CombinedOutput()
	output := strings.TrimSpace(string(printed))
	if a.proxy.options.Masker.Mask(output) != output {
		a.t.Errorf("%s showed the agent a credential:\n%s", script, output)
	}
	return output, err
}

func (a *agent) succeeds(script string) string {
	a.t.Helper()
	output, err := a.try(script)
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (a *agent) fails(script string, phrases ...string) {
	a.t.Helper()
	output, err := a.try(script)
	if err == nil {
		a.t.Errorf("%s succeeded:\n%s", script, output)
	}
	wantPhrases(a.t, output, phrases...)
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
