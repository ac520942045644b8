package browser

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/plugin/cli"
)

// Dashboard is a running `kubectl agentrun ui`.
type Dashboard struct {
	// Address is its scheme, host and port.
	Address string
	// Link signs the first browser in.
	Link string
	// Stop returns once it has ended.
	Stop func()
}

// Serve runs the verb on a free port, with further flags, until ctx ends.
func Serve(ctx context.Context, flags ...string) (*Dashboard, error) {
	ctx, cancel := context.WithCancel(ctx)
	printed, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer out.Close()
		cli.Main(ctx, append([]string{"ui", "--no-browser", "--port=0"}, flags...), genericiooptions.IOStreams{Out: out, ErrOut: out})
	}()
	var said []string
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if address, _, isLink := strings.Cut(lines.Text(), "/#key="); isLink {
			go func() { _, _ = io.Copy(io.Discard, printed) }()
			return &Dashboard{Address: address, Link: lines.Text(), Stop: func() { cancel(); <-ended }}, nil
		}
		said = append(said, lines.Text())
	}
	cancel()
	return nil, fmt.Errorf("kubectl agentrun ui printed no link: %s", strings.Join(said, "\n"))
}
