//go:build e2e

package gitproxy

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/giteaserver"
	"agentrun.dev/agentrun/test/gitserver"
)

func init() { transports["SSH"] = overSSH }

func overSSH(t *testing.T) *forge {
	f := overHTTPS(t)
	server := f.StartSSH(gitserver.Loopback)
	server.OfferLFS(f.url("team/app"), token)
	f.url, f.secret = server.URL, map[string]string{"ssh-privatekey": server.PrivateKey, "known_hosts": server.KnownHosts, "ca.crt": f.https.CA}
	return f
}

func TestLFSObjectsTravelWithoutTheAgentSeeingACredential(t *testing.T) {
	forEachTransport(t, func(t *testing.T, f *forge) {
		f.Commit("team/app", map[string]string{".gitattributes": "*.bin filter=lfs -text\n", "model.bin": f.AddLFSObject("upstream")})
		a := f.clone(t, &pb.Repository{}, withApprovals)
		want(t, "the file", a.succeeds("cat model.bin"), "upstream")
		approvals := a.proxy.options.Approvals
		a.proxy.options.Masker.Add(token, base64.StdEncoding.EncodeToString([]byte("git:"+token)))

		const push = "GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git push origin HEAD:agentrun/fix"
		approvals.BeginTurn(nil)
		a.fails("printf mine >model.bin; git commit -qam mine; "+push, Asked)
		if f.HasLFSObject("mine") {
			t.Error("the object went up before the approval")
		}
		approvals.BeginTurn(approvals.TakeRequest())
		if a.succeeds(push); !f.HasLFSObject("mine") {
			t.Error("the server lacks the object")
		}
	})
}

func TestOnARealGitea(t *testing.T) {
	t.Parallel()
	server, err := giteaserver.Start("127.0.0.1", 50)
	must(t, err)
	t.Cleanup(server.Close)
	own, other := server.NewRepository(t), server.NewRepository(t)
	own.MakePrivate()
	other.MakePrivate()
	f := &forge{url: func(string) string { return own.URL() }, secret: map[string]string{"token": own.Token()}}
	a := f.clone(t, &pb.Repository{})
	const trace = "GIT_TRACE=1 GIT_CURL_VERBOSE=1 GIT_TRACE_REDACT=0 LFS_DEBUG_HTTP=1 "
	a.succeeds("git lfs track '*.bin'; printf weights >model.bin; " + largeCommit + trace + "git push origin HEAD:agentrun/fix")
	want(t, "the LFS file", f.clone(t, &pb.Repository{}).succeeds("git checkout -q agentrun/fix; cat model.bin"), "weights")
	a.fails("git push", "[remote rejected]", "to allow main too")
	a.fails("git push origin HEAD:refs/for/main/topic", "[remote rejected]")
	a.fails("git push -o repo.private=false origin HEAD:agentrun/fix-child", "push options")
	a.fails("git ls-remote "+other.URL(), "does not serve")
}

func TestAKeyRunsNothingButGit(t *testing.T) {
	t.Parallel()
	f := overSSH(t)
	a := f.clone(t, &pb.Repository{})
	address, err := url.Parse(f.url("team/app"))
	must(t, err)
	ssh := `eval "$(git config core.sshCommand)" -p ` + address.Port() + " 127.0.0.1 "
	a.fails(ssh+"id", "serves git and LFS, and nothing else")
	a.fails(ssh+`'"git-upload-pack --help"'`, "not a plain path")
	wantPhrases(t, a.succeeds(ssh+"git-lfs-authenticate "+address.Path+" upload"), `{"href":"http://`+a.proxy.Config().GetAddress())
}

func TestSSHGoesThroughTheInstallationsProxy(t *testing.T) {
	t.Parallel()
	f := overSSH(t)
	tunnel := gitserver.StartTunnel(t, gitserver.Loopback, f.url("team/app"))
	// A proxy that refuses leaves SSH to go directly.
	for _, proxy := range []*url.URL{tunnel.URL, {Scheme: "http", Host: tunnel.URL.Host}} {
		f.clone(t, &pb.Repository{}, func(options *Options) { options.EgressProxy = http.ProxyURL(proxy) })
		if got := tunnel.Opened.Load(); got != 1 {
			t.Errorf("there were %d tunnels", got)
		}
	}
}
