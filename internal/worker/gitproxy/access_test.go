package gitproxy

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestTheCredentialReadsOnlyTheRunsRepositoriesTheirSubmodulesAndFetch(t *testing.T) {
	forEachTransport(t, func(t *testing.T, f *forge) {
		for _, name := range []string{"team/lib", "team/payroll", "modules/a/b"} {
			f.Create(name, map[string]string{"name": name})
		}
		f.Commit("team/app", map[string]string{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n"})
		a := f.clone(t, &pb.Repository{Fetch: []string{strings.TrimSuffix(f.url("modules/*"), ".git")}})
		// Only the default branch counts.
		a.succeeds("git config -f .gitmodules submodule.lib.url ../payroll.git; git commit -qam mine; git push origin HEAD:agentrun/fix")
		a.fails("git ls-remote "+f.url("team/payroll"), "does not serve", "`fetch` in workspace.repositories")
		for _, name := range []string{"team/lib", "modules/a/b"} {
			a.succeeds("git ls-remote " + f.url(name))
			a.fails("git push "+f.url(name)+" HEAD:agentrun/fix", "may only read")
		}
	})
}

func TestAnotherOwnersSubmoduleOpensNoFurtherRepository(t *testing.T) {
	t.Parallel()
	f := overHTTPS(t)
	names := func(path string) map[string]string {
		return map[string]string{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = " + f.url(path) + "\n"}
	}
	f.Create("team/payroll", map[string]string{"salaries": "private"})
	f.Create("stranger/lib", names("team/payroll"))
	f.Commit("team/app", names("stranger/lib"))
	a := f.clone(t, &pb.Repository{})
	a.succeeds("git ls-remote " + f.url("stranger/lib"))
	a.fails("git ls-remote "+f.url("team/payroll"), "does not serve")
}

func TestAPublicRepositoryIsReadWithoutTheCredential(t *testing.T) {
	t.Parallel()
	f := overHTTPS(t)
	f.Create("open/lib", map[string]string{"name": "lib"})
	f.https.SetRepositoryToken("open/lib", "")
	f.clone(t, &pb.Repository{}).succeeds("git clone " + f.url("open/lib"))
	if requests := strings.Join(f.https.Requests(), "\n"); strings.Contains(requests, "open/lib") {
		t.Errorf("the credential went with:\n%s", requests)
	}
}

func TestARenamedRepositoryIsFollowedWithinItsHost(t *testing.T) {
	t.Parallel()
	f, other := overHTTPS(t), overHTTPS(t)
	f.Create("team/renamed", map[string]string{"name": "renamed"})
	f.https.Redirect("team/app", f.url("team/renamed"))
	a := f.clone(t, &pb.Repository{})
	a.succeeds(commit + "git push origin HEAD:agentrun/fix")
	want(t, "the pushed file", f.Git("team/renamed", "show", "agentrun/fix:name"), "renamed")

	f.https.Redirect("team/app", other.url("team/app"))
	a.fails("git fetch", "where the credential is not sent")
	want(t, "what another host was offered", strings.Join(other.https.Offered(), " "), "")
}

func TestTheCredentialServesNothingButGit(t *testing.T) {
	t.Parallel()
	f, other := overHTTPS(t), overHTTPS(t)
	proxy := startProxy(t, &pb.Repository{Url: f.url("team/app"), Fetch: []string{f.url("team/*")}}, f.secret)
	pathTo := func(f *forge) string {
		address, err := remote.ParseAddress(f.url("team/app"))
		must(t, err)
		return pathOf(address)
	}
	host, refs := pathTo(f), "/info/refs?service=git-upload-pack"
	for _, line := range []string{
		"GET " + host + "/api/v1/user", "GET " + host + "/team/app.git/HEAD", "GET " + host + "/team/app.git/info/refs",
		"DELETE " + host + "/team/app.git/git-receive-pack", "POST " + host + "/team/app.git/info/lfs/locks",
		"GET " + host + "/team/../api" + refs, "GET " + host + "/team/%2e%2e/api" + refs, "GET " + host + "/team/%252e%252e/api" + refs,
		"GET " + host + "/team/x%3F" + refs, "GET " + host + "/team/..;/api" + refs, "GET " + host + "/team//x" + refs,
		"GET " + strings.Replace(host, "https", "http", 1) + "/team/app.git" + refs, "GET " + pathTo(other) + "/team/app.git" + refs,
		"GET /lfs/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", "GET /ssh?host=127.0.0.1&port=1&command=id",
	} {
		method, path, _ := strings.Cut(line, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+proxy.Config().GetAddress()+path, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		body, _ := io.ReadAll(response.Body)
		must(t, response.Body.Close())
		if response.StatusCode < http.StatusBadRequest || len(f.https.Offered())+len(other.https.Offered()) > 0 {
			t.Fatalf("%s got %s %s, and the host %q", line, response.Status, body, f.https.Requests())
		}
	}
}

func TestARelativeSubmoduleIsResolvedAsGitDoes(t *testing.T) {
	for _, test := range [][3]string{
		{"https://h/a/b.git", "../c.git", "https://h/a/c.git"}, {"https://h/a/b/", "./../../c", "https://h/c"},
		{"git@h:a/b", "../../c", "git@h:c"}, {"https://h/a", "./b", "https://h/a/b"}, {"https://h/a", "git@k:b", "git@k:b"},
	} {
		want(t, test[0]+" with "+test[1], resolveRelative(test[0], test[1]), test[2])
	}
}
