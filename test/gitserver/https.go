package gitserver

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// HTTPS is git http-backend. Every request needs a token as its password.
type HTTPS struct {
	// CA is the PEM certificate that clients must trust.
	CA string

	repositories *Repositories
	origin       string
	backend      *cgi.Handler

	mu sync.Mutex
	// tokens holds each repository's token, and under "" that of all others.
	tokens  map[string]string
	offered []string
	// requests holds the method and path of each request that came with a password.
	requests []string
	// renamed maps the former names of repositories to their URLs.
	renamed map[string]string
}

// StartHTTPS serves the repositories at an address such as Loopback. Its host must
// be the one that clients use, and its port may be 0.
func (r *Repositories) StartHTTPS(address, token string) *HTTPS {
	r.t.Helper()
	git, err := exec.LookPath("git")
	check(r.t, err)
	listener, address := listen(r.t, address)
	certificate, ca := selfSigned(r.t, address)
	s := &HTTPS{
		CA: ca, repositories: r, tokens: map[string]string{"": token}, renamed: map[string]string{},
		backend: &cgi.Handler{
			Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
			Env: append(environment(), "GIT_PROJECT_ROOT="+r.Dir, "GIT_HTTP_EXPORT_ALL=1"),
		},
	}
	server := &httptest.Server{
		Listener: listener,
		TLS:      &tls.Config{Certificates: []tls.Certificate{certificate}},
		// Tests have clients refuse the certificate on purpose.
		Config: &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)},
	}
	server.StartTLS()
	r.t.Cleanup(server.Close)
	s.origin = "https://" + address
	return s
}

// URL returns a repository's URL.
func (s *HTTPS) URL(name string) string { return s.origin + "/" + name + ".git" }

// SetToken replaces the token of all repositories that have none of their own.
func (s *HTTPS) SetToken(token string) { s.SetRepositoryToken("", token) }

// SetRepositoryToken gives a repository a token of its own. An empty one makes it public.
func (s *HTTPS) SetRepositoryToken(name, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens[name] = token
}

// Offered returns each password that a client has sent, right or wrong.
func (s *HTTPS) Offered() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.offered)
}

// Requests returns the method and path of each request that came with a password.
func (s *HTTPS) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Redirect sends those who ask for a repository to another's URL, as after a rename.
func (s *HTTPS) Redirect(name, url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renamed[name] = url
}

func (s *HTTPS) redirection(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.renamed[name]
}

func (s *HTTPS) serve(w http.ResponseWriter, r *http.Request) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), ".git/")
	if !s.admits(name, r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "a valid token is required", http.StatusUnauthorized)
		return
	}
	if url := s.redirection(name); url != "" {
		http.Redirect(w, r, url+"/"+rest+"?"+r.URL.RawQuery, http.StatusMovedPermanently)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if route, isLFS := strings.CutPrefix(rest, "info/lfs/"); isLFS {
		s.serveLFS(w, r, name, route, body)
		return
	}
	// Git sends a large push in chunks, which package cgi refuses.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	s.backend.ServeHTTP(w, r)
}

func (s *HTTPS) admits(name string, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, password, sent := r.BasicAuth()
	if sent {
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	}
	if sent && !slices.Contains(s.offered, password) {
		s.offered = append(s.offered, password)
	}
	token, hasOwn := s.tokens[name]
	if !hasOwn {
		token = s.tokens[""]
	}
	return token == "" || sent && password == token
}
