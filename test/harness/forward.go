package harness

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
)

// PortForward returns a local address that leads to a port of a pod/NAME or a service/NAME until
// ctx ends. The host has no route to pods and Services on every cluster, and no policy stops a port-forward.
func PortForward(ctx context.Context, namespace, target, port string) (string, error) {
	forward := exec.CommandContext(ctx, "kubectl", "--namespace", namespace, "port-forward", "--address=127.0.0.1", target, ":"+port)
	output, err := forward.StdoutPipe()
	if err == nil {
		err = forward.Start()
	}
	if err != nil {
		return "", err
	}
	var address string
	lines := bufio.NewReader(output)
	_, err = fmt.Fscanf(lines, "Forwarding from %s", &address)
	go func() {
		// It prints a line for each connection, and would stall on a full pipe.
		_, _ = io.Copy(io.Discard, lines)
		_ = forward.Wait()
	}()
	if err != nil {
		return "", fmt.Errorf("kubectl port-forward %s: %w", target, err)
	}
	return address, nil
}

// Forward is PortForward for the length of the test.
func (c *Cluster) Forward(namespace, target, port string) string {
	c.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	c.t.Cleanup(stop)
	address, err := PortForward(ctx, namespace, target, port)
	c.check(err, "forwarding a port")
	return address
}
