//go:build e2e

package dashboard

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/harness"
)

// tunnel passes connections from one address on to another.
type tunnel struct {
	address string
	// cut closes it for good.
	cut func()
	// frozen is locked while it passes nothing on, and closes nothing either.
	frozen sync.RWMutex
}

func newTunnel(t *testing.T, from, to string) *tunnel {
	t.Helper()
	listener, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	way := &tunnel{address: listener.Addr().String(), cut: func() { _ = listener.Close(); cancel() }}
	t.Cleanup(way.cut)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				go way.pass(ctx, near, far)
				go way.pass(ctx, far, near)
			}
		}
	}()
	return way
}

func (way *tunnel) pass(ctx context.Context, to, from net.Conn) {
	context.AfterFunc(ctx, func() { _ = to.Close() })
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		count, err := from.Read(buffer)
		way.frozen.RLock()
		_, failure := to.Write(buffer[:count])
		way.frozen.RUnlock()
		if err != nil || failure != nil {
			return
		}
	}
}

// losingReplies returns the flags of a way to the API server that, while lose is set, has
// each new message stored and then drops the reply.
func losingReplies(t *testing.T, ns *harness.Namespace, lose *atomic.Bool) []string {
	t.Helper()
	server, err := url.Parse(ns.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(server)
	if proxy.Transport, err = rest.TransportFor(ns.Config); err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/agentmessages") && lose.Load() {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		egress.FullDuplex(proxy).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*clientcmdapi.NewConfig(), kubeconfig); err != nil {
		t.Fatal(err)
	}
	return []string{"--kubeconfig", kubeconfig, "--server", front.URL}
}
