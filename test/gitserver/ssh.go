package gitserver

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const sshd = "/usr/sbin/sshd"

// The forced command keeps a client to git, since it logs in as the tests' user.
const sshdConfig = `HostKey %[1]s/host_ecdsa
HostKey %[1]s/host_ed25519
AuthorizedKeysFile %[1]s/authorized_keys
AuthenticationMethods publickey
StrictModes no
UsePAM no
DisableForwarding yes
AcceptEnv GIT_PROTOCOL
ForceCommand case $SSH_ORIGINAL_COMMAND in git-lfs-authenticate*) cat %[1]s/lfs ;; *) exec git-shell -c "$SSH_ORIGINAL_COMMAND" ;; esac
`

// SSH is OpenSSH's sshd, which admits one key.
type SSH struct {
	// PrivateKey is the key that it admits at the start, as PEM.
	PrivateKey string
	// KnownHosts lists one of its two host keys, as users' files often do.
	KnownHosts string

	repositories *Repositories
	dir, origin  string
}

// StartSSH serves the repositories at an address such as Loopback, whose port may
// be 0. It needs Debian's openssh-server, or the like.
func (r *Repositories) StartSSH(address string) *SSH {
	t := r.t
	t.Helper()
	if _, err := os.Stat(sshd); err != nil {
		t.Fatalf("this test needs OpenSSH's server: %v", err)
	}
	if os.Geteuid() == 0 {
		// As root, sshd insists on its directory for privilege separation.
		check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	account, err := user.Current()
	check(t, err)
	listener, address := listen(t, address)
	s := &SSH{repositories: r, dir: t.TempDir(), origin: fmt.Sprintf("ssh://%s@%s", account.Username, address)}

	unlisted, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	s.write("host_ecdsa", encodeKey(t, unlisted))
	private, public := NewKey(t)
	s.write("host_ed25519", private)
	s.KnownHosts = knownhosts.Normalize(address) + " " + public
	s.write("config", fmt.Sprintf(sshdConfig, s.dir))
	s.PrivateKey = s.RotateKey()

	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { s.serve(conn.(*net.TCPConn)) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return s
}

// URL returns a repository's URL.
func (s *SSH) URL(name string) string { return s.origin + s.repositories.Path(name) }

// OfferLFS has git-lfs-authenticate send clients to a repository's URL, with a token for it.
func (s *SSH) OfferLFS(url, token string) {
	s.write("lfs", fmt.Sprintf(`{"href": "%s/info/lfs", "header": {"Authorization": "Basic %s"}}`, url, base64.StdEncoding.EncodeToString([]byte("git:"+token))))
}

// RotateKey has the server admit a new key in place of the old, and returns it as PEM.
func (s *SSH) RotateKey() string {
	private, public := NewKey(s.repositories.t)
	s.write("authorized_keys", public)
	return private
}

// serve runs sshd as inetd would, which leaves no race for the port and no wait for it.
func (s *SSH) serve(conn *net.TCPConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.CommandContext(s.repositories.t.Context(), sshd, "-i", "-f", filepath.Join(s.dir, "config"), "-E", filepath.Join(s.dir, "log"))
	cmd.Stdin, cmd.Stdout = socket, socket
	// It exits with an error whenever its client hangs up.
	_ = cmd.Run()
}

func (s *SSH) write(name, content string) {
	check(s.repositories.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

// NewKey returns a private key as PEM, and its public key as a line of authorized_keys.
func NewKey(t testing.TB) (private, public string) {
	t.Helper()
	publicKey, privateKey, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	sshKey, err := ssh.NewPublicKey(publicKey)
	check(t, err)
	return encodeKey(t, privateKey), string(ssh.MarshalAuthorizedKey(sshKey))
}

func encodeKey(t testing.TB, key crypto.PrivateKey) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	return string(pem.EncodeToMemory(block))
}
