//go:build unix

package sandbox

import (
	"context"
	"io"
	"os"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/system/process"
)

func (s *sandbox) exec(ctx context.Context, request sandboxapi.ExecRequest, streams sandboxapi.Streams) (process.Result, error) {
	stdout, stderr := s.Masker.Writer(streams.Out), s.Masker.Writer(streams.Err)
	defer stdout.Close()
	defer stderr.Close()
	command := process.Command{
		Args: request.Args, Dir: s.Dir, Env: s.environment(request.Env...), Stdout: stdout, Timeout: request.Timeout, EndGroup: request.EndGroup,
	}
	if request.Protocol {
		command.Stdout = streams.Out
	}
	if request.HasStderr {
		command.Stderr = stderr
	}
	if request.HasInput {
		input, feed, err := os.Pipe()
		if err != nil {
			return process.Result{}, err
		}
		defer input.Close()
		defer feed.Close()
		go func() {
			// A program need not read its input.
			_, _ = io.Copy(feed, streams.In)
			_ = feed.Close()
		}()
		command.Input = input
	}
	return process.Run(ctx, command)
}
