package s3server

import (
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/system/egress"
)

// Fault answers a request in the bucket's place, or else returns false.
type Fault func(http.ResponseWriter, *http.Request) bool

// Unreachable drops the connection.
func Unreachable(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }

// Hanging takes a request in, and never answers.
func Hanging(_ http.ResponseWriter, r *http.Request) bool {
	// The server notices that a client has left only once it has read the body.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
	return true
}

// Distant holds each request back, as the way to a cloud's bucket does.
func Distant(by time.Duration) Fault {
	return func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(by)
		return false
	}
}

// Full refuses writes.
func Full(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != http.MethodPut {
		return false
	}
	w.WriteHeader(http.StatusInsufficientStorage)
	_, _ = io.WriteString(w, "<Error><Code>InsufficientStorage</Code><Message>The bucket is full.</Message></Error>")
	return true
}

// Proxy passes requests on, on all interfaces.
type Proxy struct {
	port int

	mu     sync.Mutex
	faults []*rule
}

type rule struct {
	keyPart string
	fault   Fault
}

func startProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{port: listener.Addr().(*net.TCPAddr).Port}
	// This kind of proxy keeps the Host header, which is signed.
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target})
	next.ErrorHandler = func(w http.ResponseWriter, r *http.Request, _ error) { Unreachable(w, r) }
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := p.faultFor(r); fault == nil || !fault(w, r) {
			egress.FullDuplex(next).ServeHTTP(w, r)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return p
}

// Break gives fault the requests for keys that contain keyPart, until mend is called.
func (p *Proxy) Break(keyPart string, fault Fault) (mend func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	added := &rule{keyPart, fault}
	p.faults = append(p.faults, added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(other *rule) bool { return other == added })
	}
}

func (p *Proxy) faultFor(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, rule := range p.faults {
		if strings.Contains(r.URL.Path+r.URL.Query().Get("prefix"), rule.keyPart) {
			return rule.fault
		}
	}
	return nil
}
