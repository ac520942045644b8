package gateway

import (
	"context"
	"crypto/tls"
	"fmt"
	"runtime"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// handshakePatience ends before a worker's own, so that no key is worked out for a worker that has given up.
const handshakePatience = workerenv.ConnectTimeout * 3 / 5

// turnstile lets TLS handshakes begin one at a time. After a restart thousands arrive at once. If all
// were ready to run, each step of a wake, or of the lease's renewal, would wait behind them all.
// Nobody stays in it while the network is read, so a slow caller holds up no other.
type turnstile chan struct{}

// withTurnstile returns config, with its handshakes taking turns.
func withTurnstile(config *tls.Config) *tls.Config {
	gate := make(turnstile, 1)
	config = config.Clone()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		return nil, gate.pass(hello.Context())
	}
	return config
}

func (t turnstile) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handshakePatience)
	defer cancel()
	select {
	case t <- struct{}{}:
		// Whatever else is ready to run goes first, so the pace is the CPU's own.
		runtime.Gosched()
		<-t
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting behind other handshakes: %w", ctx.Err())
	}
}
