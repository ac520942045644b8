package mcpclient

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// listenGrace is how long a server may take to listen, as a sidecar that starts
// with the worker does.
const listenGrace = 3 * time.Second

// newHTTPTransport returns a transport whose connections end with life.
func newHTTPTransport(life context.Context, options Options) mcp.Transport {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.DialContext = dialPatiently(life, connections.DialContext)
	return &mcp.StreamableClientTransport{
		Endpoint: options.Config.GetUrl(),
		HTTPClient: &http.Client{
			Transport:     &headerTransport{header: options.Secrets.Header(options.Config.GetHeaders()), next: connections},
			CheckRedirect: stayAtOrigin,
		},
		// A waiting worker keeps no stream open.
		DisableStandaloneSSE: true,
	}
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func dialPatiently(life context.Context, dial dialer) dialer {
	deadline := time.Now().Add(listenGrace)
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := backoff.Retry(life, func() (net.Conn, error) {
			conn, err := dial(life, network, address)
			if err != nil && (!errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(deadline)) {
				return nil, backoff.Permanent(err)
			}
			return conn, err
		}, backoff.WithBackOff(backoff.NewConstantBackOff(listenGrace/30)))
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(life, func() { _ = conn.Close() })
		return &boundConn{Conn: conn, unbind: stop}, nil
	}
}

// boundConn is closed when a context ends, unless it is closed before.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// stayAtOrigin keeps the headers from any server but the one that they are for.
func stayAtOrigin(request *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	origin := func(u *url.URL) string { return u.Scheme + "://" + u.Host }
	if len(via) > maxRedirects || origin(request.URL) != origin(via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

type headerTransport struct {
	header http.Header
	next   http.RoundTripper
}

func (t *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, t.header)
	return t.next.RoundTrip(request)
}
