package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"agentrun.dev/agentrun/internal/manager/pki"
)

const day = 24 * time.Hour

// gateway is a server, and a worker that was given its CA at the start.
type gateway struct {
	clock  *clocktesting.FakeClock
	server *tls.Config
	worker *tls.Config
}

func newGateway(t *testing.T, host string) gateway {
	clock := clocktesting.NewFakeClock(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	cert, key, err := pki.NewCA(clock.Now())
	if err != nil {
		t.Fatal(err)
	}
	server, err := pki.ServerConfig(cert, key, host, clock)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return gateway{clock, server, &tls.Config{RootCAs: roots, ServerName: host, Time: clock.Now}}
}

// connect returns the certificate that the worker accepted.
func (g gateway) connect(t *testing.T) (*x509.Certificate, error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", g.server)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		// The worker's side reports any failure.
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).HandshakeContext(t.Context())
			_ = conn.Close()
		}
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), g.worker)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.ConnectionState().PeerCertificates[0], nil
}

func TestAWorkerThatWaitsForYearsStillTrustsTheRotatingCertificate(t *testing.T) {
	for _, host := range []string{"agentrun-gateway.agentrun-system.svc", "192.0.2.1"} {
		g := newGateway(t, host)
		var last []byte
		for _, step := range []struct {
			after   time.Duration
			renewed bool
		}{{0, true}, {day - time.Second, false}, {time.Second, true}, {3 * day, true}, {20 * 365 * day, true}} {
			g.clock.Step(step.after)
			cert, err := g.connect(t)
			if err != nil {
				t.Fatalf("%s at %v: %v", host, g.clock.Now(), err)
			}
			if left := cert.NotAfter.Sub(g.clock.Now()); bytes.Equal(cert.RawSubjectPublicKeyInfo, last) == step.renewed || left < day || left > 2*day {
				t.Errorf("%s at %v: the certificate has %v left, and being renewed should be %v", host, g.clock.Now(), left, step.renewed)
			}
			last = cert.RawSubjectPublicKeyInfo
		}
	}
}

func TestAHandshake(t *testing.T) {
	for name, c := range map[string]struct {
		change func(g gateway)
		want   string
	}{
		"works from a node whose clock is behind": {func(g gateway) { g.worker.Time = func() time.Time { return g.clock.Now().Add(-30 * time.Minute) } }, ""},
		"fails for another installation's CA":     {func(g gateway) { g.worker.RootCAs = newGateway(t, "gateway").worker.RootCAs }, "unknown authority"},
		"fails for another name":                  {func(g gateway) { g.worker.ServerName = "other" }, "not other"},
		"fails below TLS 1.3":                     {func(g gateway) { g.worker.MaxVersion = tls.VersionTLS12 }, "protocol version"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, "gateway")
			c.change(g)
			if _, err := g.connect(t); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestADamagedCAIsNamed(t *testing.T) {
	if _, err := pki.ServerConfig([]byte("x"), nil, "gateway", nil); err == nil || !strings.Contains(err.Error(), "the gateway's CA") {
		t.Errorf("got %v", err)
	}
}
