package worker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/egress"
)

// relayProxy serves the address that the pod's containers take for their proxy, if the
// installation's has a password. It listens before any program of the agent's could.
func (w *worker) relayProxy(executionCtx context.Context) error {
	if w.config.GetHttpsProxy() == "" {
		return nil
	}
	proxy, err := egress.NewProxy(w.config.GetHttpProxy(), w.config.GetHttpsProxy())
	if err != nil {
		return err
	}
	w.Masker.Add(proxy.Secrets()...)
	listener, err := net.Listen("tcp", workerenv.ProxyAddress)
	if err != nil {
		return fmt.Errorf("relaying the installation's proxy: %w", err)
	}
	server := &http.Server{Handler: proxy.Relay(), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(executionCtx, func() { _ = server.Close() })
	w.keepRunning(func() error { return server.Serve(listener) })
	return nil
}
