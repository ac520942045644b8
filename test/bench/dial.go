package main

import (
	"context"
	"flag"
	"net"
	"sync"
	"time"

	"agentrun.dev/agentrun/test/harness"
)

var forward = flag.Bool("forward", false, "Connect simulated workers by a port-forward, as on kind, even where the Service can be reached.")

const dialTimeout = 5 * time.Second

// gatewayDialer returns the way by which simulated workers reach the gateway, until ctx ends.
func gatewayDialer(ctx context.Context, serviceIP string) func(context.Context, uint32) (net.Conn, error) {
	probe, err := net.ListenTCP("tcp", workerAddress(0))
	if err != nil || probe.Close() != nil || *forward {
		return forwarded(ctx)
	}
	return func(ctx context.Context, worker uint32) (net.Conn, error) {
		return (&net.Dialer{Timeout: dialTimeout, LocalAddr: workerAddress(worker)}).DialContext(ctx, "tcp", net.JoinHostPort(serviceIP, "443"))
	}
}

// workerAddress is one of those that only the Docker-free cluster has. From a shared one,
// a worker would inherit ports that the node still routes to a manager that has gone.
func workerAddress(worker uint32) *net.TCPAddr {
	return &net.TCPAddr{IP: net.IPv4(10, 245, byte(worker/250), byte(worker%250+1))}
}

// forwarded starts the port-forward again when it has ended, as it does with its manager.
func forwarded(lifetime context.Context) func(context.Context, uint32) (net.Conn, error) {
	var mu sync.Mutex
	var address string
	return func(ctx context.Context, _ uint32) (connection net.Conn, err error) {
		mu.Lock()
		defer mu.Unlock()
		dialer := net.Dialer{Timeout: dialTimeout}
		if connection, err = dialer.DialContext(ctx, "tcp", address); err == nil {
			return connection, nil
		}
		if address, err = harness.PortForward(lifetime, operatorNamespace, "service/agentrun-gateway", "443"); err != nil {
			return nil, err
		}
		return dialer.DialContext(ctx, "tcp", address)
	}
}
