//go:build e2e

package install

import (
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"agentrun.dev/agentrun/internal/manager/pki"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

const (
	// outsideHost is in no DNS, so only the proxy leads to it.
	outsideHost   = "outside.company.test"
	proxyPassword = "made-up-proxy-pa$$word"
)

// company is a network with a CA of its own, whose one way out is a proxy with a password.
type company struct {
	t       *testing.T
	cluster *harness.Cluster
	ca, key []byte
	// outside serves https://outsideHost.
	outside  *http.ServeMux
	proxyURL string

	mu     sync.Mutex
	strays []string
}

func newCompany(t *testing.T, cluster *harness.Cluster) *company {
	c := &company{t: t, cluster: cluster, outside: http.NewServeMux()}
	var err error
	c.ca, c.key, err = pki.NewCA(time.Now())
	expect.NoError(t, err)
	outside := c.serve(c.outside, c.tls(outsideHost))
	proxy := c.serve(c.tunnelTo(outside), nil)
	c.proxyURL = (&url.URL{Scheme: "http", User: url.UserPassword("agents", proxyPassword), Host: cluster.Address(proxy)}).String()
	return c
}

func (c *company) tls(host string) *tls.Config {
	config, err := pki.ServerConfig(c.ca, c.key, host, clock.RealClock{})
	expect.NoError(c.t, err)
	config.ClientAuth = tls.NoClientCert
	return config
}

// serve serves pods until the test ends.
func (c *company) serve(handler http.Handler, config *tls.Config) net.Addr {
	listener, err := net.Listen("tcp", harness.AllInterfaces)
	expect.NoError(c.t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	c.t.Cleanup(func() { _ = server.Config.Close() })
	return listener.Addr()
}

// tunnelTo is a proxy that leads to outsideHost alone, and notes any other request.
func (c *company) tunnelTo(outside net.Addr) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != outsideHost+":443" {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.strays = append(c.strays, r.Host)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("agents:"+proxyPassword)) {
			w.Header().Set("Proxy-Authenticate", `Basic realm="company"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", outside.String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		// A tunnel ends when either side hangs up, for whatever reason.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}

func (c *company) strayRequests() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.strays)
}
