package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestCallersThatStallInTheirHandshakeHoldUpNoOther(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = withTurnstile(&tls.Config{MinVersion: tls.VersionTLS13})
	server.StartTLS()
	defer server.Close()
	trusting := server.Client().Transport.(*http.Transport).TLSClientConfig

	// This caller has sent its hello, and answers nothing more until the others are through.
	stalled, through := make(chan struct{}), make(chan struct{})
	stalling := trusting.Clone()
	stalling.VerifyConnection = func(tls.ConnectionState) error {
		close(stalled)
		<-through
		return nil
	}
	connect := func(config *tls.Config) error {
		connection, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err != nil {
			return err
		}
		return connection.Close()
	}
	var slow, others errgroup.Group
	slow.Go(func() error { return connect(stalling) })
	<-stalled
	for range 20 {
		others.Go(func() error { return connect(trusting) })
	}
	err := others.Wait()
	close(through)
	if err := errors.Join(err, slow.Wait()); err != nil {
		t.Error(err)
	}
}

func TestAHandshakeThatHasWaitedTooLongIsDropped(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		gate, start := make(turnstile, 1), time.Now()
		gate <- struct{}{}
		if err := gate.pass(t.Context()); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != handshakePatience {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		<-gate
		if err := errors.Join(gate.pass(t.Context()), gate.pass(t.Context())); err != nil {
			t.Errorf("with nobody ahead: %v", err)
		}
	})
}
