// Package guard keeps a server on the loopback interface to the browsers that its user signed in.
//
// A key, which works once, buys a token. The key may be seen in a process list or a
// browser's history. The token is no cookie, since cookies go to every port of a host.
package guard

import (
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
)

// policy lets a page load its own files, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types dashboard"

var headers = map[string]string{
	"Content-Security-Policy":      policy,
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-DNS-Prefetch-Control":       "off",
}

// Guard holds the secrets of one server.
type Guard struct {
	hosts   []string
	token   string
	renewed func(key string)

	mu  sync.Mutex
	key string
}

// New guards the server on this port. renewed gets the next key each time one is used.
func New(port string, renewed func(key string)) *Guard {
	return &Guard{
		hosts: []string{net.JoinHostPort("127.0.0.1", port), net.JoinHostPort("localhost", port)},
		token: rand.Text(), key: rand.Text(), renewed: renewed,
	}
}

// Key returns what signs the next browser in.
func (g *Guard) Key() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.key
}

// Site refuses what comes under another site's name or from another site's page.
func (g *Guard) Site(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		// Browsers name the origin of everything but a plain read.
		origin, plainRead := r.Header.Get("Origin"), r.Method == http.MethodGet && !websocket.IsWebSocketUpgrade(r)
		switch {
		case !slices.Contains(g.hosts, r.Host):
			http.Error(w, "The dashboard answers only as "+strings.Join(g.hosts, " or ")+".", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !plainRead):
			http.Error(w, "The dashboard answers only its own pages.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// SignedIn refuses a request without the token.
func (g *Guard) SignedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page can set no header of a WebSocket but its protocols.
		offered := append(websocket.Subprotocols(r), bearer(r))
		if !slices.ContainsFunc(offered, func(token string) bool { return equal(token, g.token) }) {
			http.Error(w, "This browser is not signed in.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// SignIn answers the current key with the token.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !equal(bearer(r), g.key) {
		http.Error(w, "This link has been used, or is from an earlier start.", http.StatusUnauthorized)
		return
	}
	g.key = rand.Text()
	g.renewed(g.key)
	_, _ = io.WriteString(w, g.token)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
