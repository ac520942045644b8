//go:build unix

package local

import (
	"bufio"
	"context"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
)

// maxLineBytes is more than any message may be, so that the limit's own error is given.
const maxLineBytes = 1 << 20

// runPipe is the chat without a terminal. Each line counts as typed when it arrives,
// and the end of the input ends the chat once the agent is at rest.
func runPipe(ctx context.Context, c *chat, streams genericiooptions.IOStreams) (*request, error) {
	typed, scanner := make(chan string), bufio.NewScanner(streams.In)
	scanner.Buffer(nil, maxLineBytes)
	go func(typed chan<- string) {
		defer close(typed)
		for scanner.Scan() {
			typed <- scanner.Text()
		}
	}(typed)

	for offered := ""; ; {
		lines, changed := c.news()
		for _, line := range lines {
			if _, err := fmt.Fprintln(streams.Out, line); err != nil {
				return nil, err
			}
		}
		if typed == nil && !c.view.Working {
			return nil, scanner.Err()
		}
		if offers := footer(c.view); offers != offered {
			offered = offers
			output.Note(streams.ErrOut, "[%s]", offers)
		}
		select {
		case line, open := <-typed:
			if !open {
				typed = nil
			} else if asked, err := c.hear(line); asked != nil || err != nil {
				return asked, err
			}
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
