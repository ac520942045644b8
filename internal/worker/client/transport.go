package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// A dead connection is noticed and replaced within the 30 s that a worker has to
// take up a turn.
const (
	pingAfter   = 15 * time.Second
	pingTimeout = 5 * time.Second
)

// frameBytes makes a download cheaper for the gateway than with the usual 16 KiB. A worker keeps a buffer of this size.
const frameBytes = 128 << 10

// NewHTTPClient returns a client that reaches the gateway, and says who is calling.
func NewHTTPClient(options Options) (connect.HTTPClient, error) { return newAuthenticated(options) }

func newAuthenticated(options Options) (*authenticated, error) {
	if !strings.HasPrefix(options.URL, "https://") {
		return nil, fmt.Errorf("the gateway's URL must start with https://, and is %q", options.URL)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(options.CA)) {
		return nil, errors.New("the gateway's CA is not a PEM certificate")
	}
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	// With no Proxy set, the user's HTTPS_PROXY never sees the token.
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: workerenv.ConnectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		TLSHandshakeTimeout: workerenv.ConnectTimeout,
		DisableCompression:  true,
		Protocols:           &protocols,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout, MaxReadFrameSize: frameBytes},
		// Calls that start together then share one handshake.
		MaxConnsPerHost: 1,
	}
	if options.Dial != nil {
		transport.DialContext = options.Dial
	}
	client := &authenticated{tokenFile: options.TokenFile, transport: transport}
	client.run.Store(&pb.AwaitRunResponse{RunName: options.RunName, RunUid: options.RunUID})
	return client, nil
}

// authenticated says in each request who is calling. It follows no redirects.
type authenticated struct {
	tokenFile string
	// run changes once, when a run takes a warm worker.
	run       atomic.Pointer[pb.AwaitRunResponse]
	transport http.RoundTripper
}

func (a *authenticated) Do(request *http.Request) (*http.Response, error) {
	// The kubelet rotates the token under a long-lived worker.
	token, err := os.ReadFile(a.tokenFile)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("reading the gateway token: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set(workerenv.RunNameHeader, a.run.Load().GetRunName())
	request.Header.Set(workerenv.RunUIDHeader, a.run.Load().GetRunUid())
	return a.transport.RoundTrip(request)
}
