package gitserver

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
)

// Tunnel is an HTTP proxy that leads to one git host, and nowhere else.
type Tunnel struct {
	// URL holds the password that it wants.
	URL *url.URL
	// Opened counts the connections that it has made.
	Opened atomic.Int32
}

// StartTunnel listens at an address such as Loopback, for clients of the host in a repository's URL.
func StartTunnel(t testing.TB, address, repository string) *Tunnel {
	t.Helper()
	target, err := url.Parse(repository)
	check(t, err)
	listener, address := listen(t, address)
	const user, password = "me", "made-up-proxy-password"
	tunnel := &Tunnel{URL: &url.URL{Scheme: "http", Host: address, User: url.UserPassword(user, password)}}
	serve := func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, sent, _ := r.BasicAuth(); sent != password || r.Method != http.MethodConnect || r.Host != target.Host {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		host, err := net.Dial("tcp", target.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer host.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		tunnel.Opened.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, host) }()
		_, _ = io.Copy(host, client)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(serve)}}
	server.Start()
	t.Cleanup(server.Close)
	return tunnel
}
