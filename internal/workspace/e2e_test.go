//go:build e2e

package workspace_test

import (
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/gitserver"
)

func sshRepository(t *testing.T, server *gitserver.SSH, key, knownHosts string) *pb.Repository {
	return &pb.Repository{
		Url:            server.URL("team/app"),
		CredentialsDir: mount(t, t.TempDir(), map[string]string{"ssh-privatekey": key, "known_hosts": knownHosts}),
	}
}

func TestTheAgentPushesOverSSHWithARotatedKey(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Create("team/lib", map[string]string{"name": "lib"})
	f.addSubmodule("team/app", "../lib.git", f.Git("team/lib", "rev-parse", "main"))
	server := f.StartSSH(gitserver.Loopback)
	repository := sshRepository(t, server, asWindowsSavesIt(server.PrivateKey), asWindowsSavesIt("# a comment\n"+server.KnownHosts))
	e := start(t, repository).next()
	e.wantOutput(`cat app/lib/name`, "lib")

	key := strings.TrimSpace(server.RotateKey())
	mount(t, repository.GetCredentialsDir(), map[string]string{"ssh-privatekey": key})
	e.sh(`cd app; head -c 5000000 /dev/urandom >large; git add .; git commit -qm work; git push -q origin HEAD:agentrun/a`)
	f.Git("team/app", "cat-file", "-e", "agentrun/a:large")
	e.wantOutput(`grep -rl 'PRIVATE KEY' .. || true`, "")
	if e.masker.Mask(key) == key {
		t.Error("the new key is not masked")
	}
}

func TestAFailedSSHCloneNamesItsCause(t *testing.T) {
	t.Parallel()
	server := newForge(t).StartSSH(gitserver.Loopback)
	otherKey, otherPublic := gitserver.NewKey(t)
	host, _, _ := strings.Cut(server.KnownHosts, " ")
	for name, test := range map[string]struct{ key, knownHosts, phrase string }{
		"another host key":      {server.PrivateKey, host + " " + otherPublic, "host's key"},
		"a revoked host key":    {server.PrivateKey, server.KnownHosts + "@revoked " + server.KnownHosts, "host's key"},
		"no known_hosts":        {server.PrivateKey, "", "host's key"},
		"a garbled known_hosts": {server.PrivateKey, "what is this", "cannot read known_hosts"},
		"a wrong key":           {otherKey, server.KnownHosts, "credential"},
		"a public key":          {otherPublic, server.KnownHosts, "must be a private key"},
	} {
		t.Run(name, func(t *testing.T) {
			wantReason(t, prepareError(t, sshRepository(t, server, test.key, test.knownHosts)), workspace.ReasonCloneFailed, test.phrase)
		})
	}
	t.Run("no Secret", func(t *testing.T) {
		wantReason(t, prepareError(t, &pb.Repository{Url: server.URL("team/app")}), workspace.ReasonCloneFailed, "Host key verification failed")
	})
	t.Run("a wrong path", func(t *testing.T) {
		repository := sshRepository(t, server, server.PrivateKey, server.KnownHosts)
		repository.Url = server.URL("typo")
		wantReason(t, prepareError(t, repository), workspace.ReasonCloneFailed, "repository was not found")
	})
}

func TestLFSFilesAreClonedKeptAndPushed(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Commit("team/app", map[string]string{".gitattributes": "*.bin filter=lfs -text\n", "model.bin": f.AddLFSObject("upstream")})
	repository := f.repository("team/app", token)
	mount(t, repository.GetCredentialsDir(), map[string]string{"ca.crt": asWindowsSavesIt(f.CA)})
	repository.Ref = "main"
	e := start(t, repository)
	e.wantOutput(`cat app/model.bin`, "upstream")
	// Afterwards only LFS's own directory holds the first of these.
	e.sh(`cd app; for content in unpushed latest; do printf $content >model.bin; git commit -qam $content; done`)

	e.next().wantOutput(`cd app; git status --porcelain; git push -q origin HEAD:agentrun/a >/dev/null 2>&1; cat model.bin`, "latest")
	if !f.HasLFSObject("unpushed") || !f.HasLFSObject("latest") {
		t.Error("the server lacks an LFS object")
	}
}
