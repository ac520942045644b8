// Package giteaserver runs a real Gitea for tests and benchmarks.
package giteaserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"agentrun.dev/agentrun/test/forgetest"
)

const (
	admin    = "site-admin"
	password = "made-up-password"
	// nobody runs Gitea for a test that runs as root, which Gitea refuses to do.
	nobody = 65534
)

const configuration = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = %[2]s
HTTP_PORT = %[3]s
ROOT_URL = http://%[2]s:%[3]s/
LOCAL_ROOT_URL = http://%[2]s:%[3]s/
DISABLE_SSH = true
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = %[4]d
[repository]
DEFAULT_BRANCH = main
[webhook]
ALLOWED_HOST_LIST = private,loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Server is a Gitea with the accounts that package forgetest names.
type Server struct {
	URL string

	dir          string
	process      *exec.Cmd
	tokens       sync.Map
	repositories atomic.Int64
}

// Start runs the program that hack/gitea.sh names, on a free port of host, until Close.
// Its lists have pages of pageSize items.
func Start(host string, pageSize int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	s := &Server{URL: "http://" + net.JoinHostPort(host, port)}
	if s.dir, err = os.MkdirTemp("", "gitea-"); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	err = errors.Join(s.install(fmt.Sprintf(configuration, s.dir, host, port, pageSize)), listener.Close())
	if err == nil {
		err = s.Revive()
	}
	if err == nil {
		err = s.createAccounts()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// install copies the program, since the user nobody may not be able to reach the original.
func (s *Server) install(configuration string) error {
	script := exec.Command("sh", "-ec", `gitea=$("$(git rev-parse --show-toplevel)/hack/gitea.sh"); ln -L "$gitea" "$0" 2>/dev/null || cp "$gitea" "$0"`, s.dir+"/gitea")
	if output, err := script.CombinedOutput(); err != nil {
		return fmt.Errorf("finding Gitea: %w: %s", err, output)
	}
	file := filepath.Join(s.dir, "app.ini")
	if err := os.WriteFile(file, []byte(configuration), 0o600); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		if err := errors.Join(os.Chown(s.dir, nobody, nobody), os.Chown(file, nobody, nobody)); err != nil {
			return err
		}
	}
	for _, args := range []string{"migrate", "admin user create --admin --username " + admin + " --email admin@example.com --password " + password} {
		if output, err := s.command(strings.Fields(args)...).CombinedOutput(); err != nil {
			return fmt.Errorf("gitea %s: %w: %s", args, err, output)
		}
	}
	return nil
}

func (s *Server) command(args ...string) *exec.Cmd {
	command := exec.Command(s.dir+"/gitea", append(args, "--config", s.dir+"/app.ini")...)
	command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir, "USER=gitea", "PATH=/usr/local/bin:/usr/bin:/bin"}
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func (s *Server) createAccounts() error {
	for _, login := range []string{admin, forgetest.Agent, forgetest.Writer, forgetest.Stranger, forgetest.Bot} {
		scopes := []string{"all"}
		if login == forgetest.Agent {
			// What the guide asks for.
			scopes = []string{"write:repository", "write:issue", "read:user"}
		}
		if login != admin {
			account := Object{"username": login, "email": login + "@example.com", "password": password, "must_change_password": false}
			if _, err := s.request(admin, http.MethodPost, "/admin/users", account); err != nil {
				return err
			}
		}
		token, err := s.request(login, http.MethodPost, "/users/"+login+"/tokens", Object{"name": "test", "scopes": scopes})
		if err != nil {
			return err
		}
		s.tokens.Store(login, token.Get("sha1").String())
	}
	_, err := s.request(admin, http.MethodPost, "/orgs", Object{"username": "team"})
	return err
}

// Revive starts Gitea on the data that it has, and waits until it answers.
func (s *Server) Revive() error {
	log, err := os.Create(filepath.Join(s.dir, "web.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := s.command("web")
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	err = wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		_, err := s.request(admin, http.MethodGet, "/version", nil)
		return err == nil, nil
	})
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("waiting for Gitea: %w: %s", err, said)
	}
	return nil
}

// Kill ends Gitea with SIGKILL.
func (s *Server) Kill() {
	if s.process != nil {
		// Both fail only to say that it is gone, or was killed.
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close ends Gitea, and removes its data.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir)
}
