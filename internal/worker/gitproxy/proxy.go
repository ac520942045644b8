// Package gitproxy lets the agent's git reach its remotes without holding their credentials.
//
// It takes nothing that the agent sends on trust. Of a request it reads which repository
// and which of git's services is meant, and then makes a request of its own. So the
// credential reaches no other host, and no other part of a forge's API.
package gitproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/gitssh"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// These bound the memory that an agent can make the worker use.
const (
	maxConnections = 256
	maxHeaderBytes = 64 << 10
	idleTimeout    = 30 * time.Second
)

// Options configure a Proxy.
type Options struct {
	RunName      string
	Repositories remote.Repositories
	// IsDescendant reports whether the named run is below this one.
	IsDescendant func(ctx context.Context, runName string) (bool, error)
	// Approvals is nil if pushes need none.
	Approvals *Approvals
	// StateDir is a folder that the agent cannot reach, and that need not exist yet.
	StateDir string
	// Helper is a command that calls gitssh.Relay with its further arguments.
	Helper []string
	// EgressProxy picks the HTTP proxy for an SSH connection, as http.ProxyFromEnvironment does.
	EgressProxy func(*http.Request) (*url.URL, error)
	// Masker is given every credential.
	Masker *secret.Masker
}

// Proxy serves git on the loopback interface, which the pod's containers share.
type Proxy struct {
	options      Options
	repositories []*repository
	config       *pb.GitProxy
	server       *http.Server
	stop         context.CancelFunc

	submodules submodules
	tickets    tickets
	// public holds the addresses that answered without a credential, and moved the paths that redirects led to.
	public, moved sync.Map
}

// repository is one of the run's own.
type repository struct {
	remote.Repository
	secret *credential.Secret
}

// Start starts a Proxy. Its error wraps remote.ErrInvalid if a Secret is of no use.
func Start(options Options) (*Proxy, error) {
	p := &Proxy{options: options, tickets: newTickets()}
	for _, r := range options.Repositories {
		if err := p.add(r); err != nil {
			return nil, fmt.Errorf("%w %s: %w", remote.ErrInvalid, r.URL, err)
		}
	}
	p.MaskCredentials()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for git: %w", err)
	}
	p.config = p.configure(listener.Addr().String())
	ctx, stop := context.WithCancel(context.Background())
	p.stop, p.server = stop, &http.Server{
		Handler: p, BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(io.Discard, "", 0),
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout,
	}
	go func() { _ = p.server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	return p, nil
}

func (p *Proxy) add(r remote.Repository) error {
	if !r.Address.IsHTTP() && !r.Address.IsSSH() {
		return nil
	}
	web := r.Given
	if r.Address.IsSSH() {
		web = &url.URL{Scheme: "https", Host: r.Address.Host, Path: r.Address.Path}
	}
	own := &repository{r, credential.New(credential.Options{Dir: r.SecretDir, Repository: web, Masker: p.options.Masker})}
	p.repositories = append(p.repositories, own)
	return own.secret.Check()
}

// Config tells the agent's git how to reach the Proxy.
func (p *Proxy) Config() *pb.GitProxy { return p.config }

// MaskCredentials gives the Masker the credentials as they are now.
func (p *Proxy) MaskCredentials() {
	for _, r := range p.repositories {
		r.secret.Mask()
	}
}

// Close ends all transfers.
func (p *Proxy) Close() error {
	p.stop()
	return p.server.Close()
}

// ServeHTTP takes SSH at one path, LFS objects by their tickets, and all else
// at /SCHEME/HOST:PORT/PATH, to which git's configuration rewrites URLs.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	switch ticket, isTicket := strings.CutPrefix(r.URL.Path, ticketPath); {
	case r.URL.Path == gitssh.RelayPath:
		err = p.serveSSH(w, r)
	case isTicket:
		err = p.serveLFSObject(w, r, ticket)
	default:
		err = p.serveRepository(w, r)
	}
	if err != nil {
		p.explain(w, r, err)
	}
}

// refusal is an error with the status that git is to get. Any other is the host's or the network's.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// explain answers in the form that git, or git-lfs, shows to its user.
func (p *Proxy) explain(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	text := p.options.Masker.Mask(err.Error())
	if strings.HasPrefix(r.Header.Get("Accept"), lfsMediaType) {
		writeLFS(w, status, lfsError{Message: text})
		return
	}
	http.Error(w, text, status)
}
