package credential

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync"
)

// Transport reaches the forge through the environment's proxy, and trusts the
// Secret's ca.crt beside the system's CAs. It adds no credential.
func (s *Secret) Transport() http.RoundTripper { return &s.transport }

type transport struct {
	secret *Secret

	mu sync.Mutex
	// ca is the text that current was made from.
	ca      string
	current *http.Transport
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	current, err := t.trusting(t.secret.Value(KeyCA))
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return current.RoundTrip(request)
}

func (t *transport) trusting(ca string) (*http.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil && t.ca == ca {
		return t.current, nil
	}
	next := http.DefaultTransport.(*http.Transport).Clone()
	if ca != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(ca)) {
			return nil, fmt.Errorf("x509: %s in the Secret holds no PEM certificate", KeyCA)
		}
		next.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
	t.ca, t.current = ca, next
	return next, nil
}
