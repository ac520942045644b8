//go:build unix

package sandboxapi

import (
	"bytes"
	"context"

	"agentrun.dev/agentrun/internal/system/process"
)

// Run is process.Run in the sandbox's workspace, where command.Env is added to the sandbox's own.
// The output is masked, except the standard output of a program that has an Input.
//
// Only the sandbox masks streams, with the Secrets that the agent has anyway. A stream's mask holds back
// the start of a secret, so with the worker's secrets it would let an agent guess them byte by byte.
func (p *Peer) Run(ctx context.Context, command process.Command) (process.Result, error) {
	streams := Streams{Out: command.Stdout, Err: command.Stderr}
	if command.Input != nil {
		streams.In = command.Input
	} else if len(command.Stdin) > 0 {
		streams.In = bytes.NewReader(command.Stdin)
	}
	return Exec.Stream(ctx, p, ExecRequest{
		Args: command.Args, Env: command.Env, Timeout: command.Timeout, EndGroup: command.EndGroup,
		HasInput: streams.In != nil, HasStderr: command.Stderr != nil, Protocol: command.Input != nil,
	}, streams)
}
