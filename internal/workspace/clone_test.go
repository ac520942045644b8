package workspace_test

import (
	"net"
	"slices"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/gitserver"
)

const token = "first-token-0123456789"

// forge is a private git host with the repository team/app.
type forge struct {
	*gitserver.Repositories
	*gitserver.HTTPS
	t *testing.T
}

func newForge(t *testing.T) forge {
	repositories := gitserver.NewRepositories(t)
	repositories.Create("team/app", map[string]string{"version": "1"})
	return forge{repositories, repositories.StartHTTPS(gitserver.Loopback, token), t}
}

func (f forge) repository(name, token string) *pb.Repository {
	return &pb.Repository{Url: f.URL(name), CredentialsDir: mount(f.t, f.t.TempDir(), map[string]string{"token": token, "ca.crt": f.CA})}
}

func (f forge) addSubmodule(name, url, target string) {
	f.Edit(name, `git config -f .gitmodules submodule.lib.path lib; git config -f .gitmodules submodule.lib.url `+url+`
		git add .; git update-index --add --cacheinfo 160000,`+target+`,lib; git commit -qm lib; git push -q`)
}

func prepareError(t *testing.T, repositories ...*pb.Repository) error {
	return newExecution(t, newBlobs(), &pb.WorkspaceConfig{Repositories: repositories}).Prepare(t.Context(), "", nil)
}

// asWindowsSavesIt adds a byte order mark and carriage returns.
func asWindowsSavesIt(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestARefMayBeABranchATagOrACommit(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Edit("team/app", `step() { printf $1 >version; git commit -qam $1; git push -q origin HEAD:$2; }
		step 2 refs/tags/v2; step 3 refs/heads/version; step 4 refs/pull/7/head`)
	commit := f.Git("team/app", "rev-parse", "v2")
	for ref, want := range map[string]string{
		"": "1 origin/main", "main": "1 origin/main", "version": "3 origin/version", "refs/heads/version": "3 origin/version",
		"v2": "2", commit: "2", commit[:10]: "2", "refs/pull/7/head": "4",
	} {
		const describe = `cd app; echo $(cat version) $(git rev-parse --abbrev-ref @{u} 2>/dev/null) $(git status --porcelain)`
		repository := f.repository("team/app", token)
		repository.Ref = ref
		start(t, repository).wantOutput(describe, want)
		// A host resolves no shortened id.
		if repository.Depth = 1; ref != commit[:10] {
			start(t, repository).next().wantOutput(describe+`; git rev-list --all --count`, want+"\n1")
		}
	}
}

func TestASecretWorksAsUsersSaveIt(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	for name, keys := range map[string]map[string]string{
		"basic-auth":         {"username": "me", "password": token, "ca.crt": strings.TrimSpace(f.CA)},
		"a trailing newline": {"token": token + "\n", "ca.crt": f.CA},
		"Windows":            {"username": asWindowsSavesIt("me\n"), "password": asWindowsSavesIt(token + "\n"), "ca.crt": asWindowsSavesIt(f.CA)},
	} {
		t.Run(name, func(t *testing.T) {
			start(t, &pb.Repository{Url: f.URL("team/app"), CredentialsDir: mount(t, t.TempDir(), keys)}).wantOutput(`cat app/version`, "1")
		})
	}
}

func TestTheAgentPushesUnderItsIdentityWithARotatedToken(t *testing.T) {
	t.Parallel()
	const rotated = "second-token-0123456789"
	f := newForge(t)
	repository := f.repository("team/app", token)
	config := &pb.WorkspaceConfig{Repositories: []*pb.Repository{repository}, GitUserName: `Ada "A" O'Neil; #1`, GitUserEmail: "ada@example.com"}
	e := newExecution(t, newBlobs(), config).prepare("")
	e.sh(`cd app; git checkout -qb agentrun/a; head -c 2000000 /dev/urandom >large; git add .; git commit -qm work`)

	e = e.next()
	f.SetToken(rotated)
	mount(t, repository.GetCredentialsDir(), map[string]string{"token": rotated})
	e.sh(`cd app; git fetch -q; git push -q origin HEAD`)
	if got, want := f.Git("team/app", "log", "-1", "--format=%an <%ce>", "agentrun/a"), config.GetGitUserName()+" <ada@example.com>"; got != want {
		t.Errorf("the author is %s, want %s", got, want)
	}
	e.wantOutput(`grep -rl token-0123456789 .. || true`, "")
	if masked := e.masker.Mask(token + " " + rotated); strings.Contains(masked, "token-") {
		t.Errorf("a token is not masked: %s", masked)
	}
	e.wantOutput(`cd app; git config user.name Own; git config user.name`, "Own")
}

func TestEachCredentialGoesToItsOwnRepositoryAndHost(t *testing.T) {
	t.Parallel()
	const otherToken = "other-token-0123456789"
	f, stranger := newForge(t), newForge(t)
	for _, name := range []string{"other/site", "team/lib"} {
		f.Create(name, map[string]string{"name": name})
		f.SetRepositoryToken(name, otherToken)
	}
	f.addSubmodule("other/site", "../../team/lib.git", f.Git("team/lib", "rev-parse", "main"))

	e := start(t, f.repository("team/app", token), f.repository("other/site", otherToken))
	e.wantOutput(`cat site/lib/name; git -C app fetch -q; git -C site/lib fetch -q; cd site; git ls-remote `+f.URL("team/app")+` >/dev/null`, "team/lib")
	if output, err := e.try(`cd app; git -c http.sslCAInfo=` + mount(t, t.TempDir(), map[string]string{"ca": stranger.CA}) + `/ca ls-remote ` + stranger.URL("team/app")); err == nil || len(stranger.Offered()) > 0 {
		t.Errorf("another server was offered %q", stranger.Offered())
	} else {
		wantPhrases(t, output, "could not read Username")
	}
}

func TestSubmodulesAreClonedAtAnyDepthUnlessTheyAreSkipped(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	for _, name := range []string{"team/lib", "team/inner"} {
		f.Create(name, map[string]string{"name": name})
	}
	const strayLink = `git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),stray; git commit -qm stray; git push -q`
	f.addSubmodule("team/lib", "git@127.0.0.1:team/inner.git", f.Git("team/inner", "rev-parse", "main"))
	f.Edit("team/lib", strayLink)
	f.addSubmodule("team/app", "../lib.git", f.Git("team/lib", "rev-parse", "main"))
	f.Edit("team/app", strayLink)
	f.Commit("team/lib", map[string]string{"name": "later"})
	for name, test := range map[string]struct {
		edit func(*pb.Repository)
		want string
	}{
		"a link that .gitmodules lacks does no harm": {func(*pb.Repository) {}, "team/lib team/inner false"},
		"depth holds for submodules too":             {func(r *pb.Repository) { r.Depth = 1 }, "team/lib team/inner true"},
		"submodules can be skipped":                  {func(r *pb.Repository) { r.SkipSubmodules = true }, "false"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := f.repository("team/app", token)
			test.edit(repository)
			start(t, repository).wantOutput(`cd app/lib; echo $(cat name 2>/dev/null) $(cat lib/name 2>/dev/null) $(git rev-parse --is-shallow-repository)`, test.want)
		})
	}
}

func TestWorkOutlivesItsRemote(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	e := start(t, f.repository("team/app", token))
	e.sh(`cd app; git commit -q --allow-empty -m unpushed`)
	f.SetToken("revoked")
	e.next().wantOutput(`cd app; git fsck; git log --format=%s`, "unpushed\nAdd files")
}

func TestRepositoriesMayBeEmptyNestedOrTheWorkspaceItself(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Create("empty", nil)
	f.Commit("team/app", map[string]string{".gitignore": "vendor"})
	inner, outer := f.repository("empty", token), f.repository("team/app", token)
	inner.Path, outer.Path = "vendor/inner/", "."
	e := newExecution(t, newBlobs(), &pb.WorkspaceConfig{Repositories: []*pb.Repository{inner, outer}})
	var steps []workspace.Step
	must(t, e.Prepare(t.Context(), "", func(step workspace.Step) { steps = append(steps, step) }))
	if len(steps) != 4 || steps[0].Done || !steps[3].Done || slices.ContainsFunc(steps, func(s workspace.Step) bool { return s.Failed }) {
		t.Errorf("got the steps %+v, want the beginning and the end of two", steps)
	}
	e.sh(`touch vendor/inner/work vendor/junk`)
	wantSameFiles(t, e.next().files(), without(e.files(), "vendor/junk"))
}

func TestAFailedCloneNamesItsCause(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	hangsUp, err := net.Listen("tcp", gitserver.Loopback)
	must(t, err)
	must(t, hangsUp.Close())
	tests := []struct {
		name    string
		edit    func(*pb.Repository)
		phrases []string
	}{
		{"a wrong URL", func(r *pb.Repository) { r.Url = f.URL("team/typo") }, []string{"repository was not found", "fatal: repository"}},
		{"a wrong ref", func(r *pb.Repository) { r.Ref = "typo" }, []string{"ref was not found", "find remote ref typo"}},
		{"a wrong commit", func(r *pb.Repository) { r.Ref = strings.Repeat("ab", 20) }, []string{"ref was not found"}},
		{"a wrong token", func(r *pb.Repository) { mount(t, r.GetCredentialsDir(), map[string]string{"token": "wrong"}) }, []string{"credential", "Authentication failed"}},
		{"no token", func(r *pb.Repository) { r.CredentialsDir = mount(t, t.TempDir(), map[string]string{"ca.crt": f.CA}) }, []string{"credential is missing"}},
		{"a token of two lines", func(r *pb.Repository) { mount(t, r.GetCredentialsDir(), map[string]string{"token": "a\nb"}) }, []string{"more than one line"}},
		{"an unknown CA", func(r *pb.Repository) { r.CredentialsDir = "" }, []string{"ca.crt"}},
		{"a host that is down", func(r *pb.Repository) { r.Url = "https://" + hangsUp.Addr().String() + "/app" }, []string{"cannot be reached"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			repository := f.repository("team/app", token)
			test.edit(repository)
			wantReason(t, prepareError(t, repository), workspace.ReasonCloneFailed, test.phrases...)
		})
	}
}

func TestNoRepositoryIsClonedOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Edit("team/app", `ln -s `+t.TempDir()+` out; git add .; git commit -qm link; git push -q`)
	for _, path := range []string{"../up", t.TempDir(), "app/../../up", "app/out/inner", "app/.git/hooks", "app"} {
		second := f.repository("team/app", token)
		second.Path = path
		wantReason(t, prepareError(t, f.repository("team/app", token), second), workspace.ReasonInvalidRepository, path)
	}
}
