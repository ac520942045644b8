//go:build unix

package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/system/process"
)

// maxMessageBytes keeps a server that never ends its line from filling the worker's memory.
const maxMessageBytes = 32 << 20

// commandTransport starts a server in a sandbox. Its process group ends with life.
type commandTransport struct {
	life    context.Context
	options Options
	stderr  *process.Buffer
}

func (t *commandTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	config := t.options.Config
	if len(config.GetCommand()) == 0 {
		return nil, errors.New("it has neither a URL nor a command")
	}
	sandbox, isolated := t.options.OwnSandboxes[config.GetName()]
	if !isolated {
		sandbox = t.options.Sandbox
	}
	command := process.Command{Args: config.GetCommand(), Stderr: t.stderr, EndGroup: true}
	for _, variable := range config.GetEnv() {
		if variable.GetSecretVariable() != "" && !isolated {
			return nil, errors.New("it has a Secret, and this pod has no container for it: delete the pod to get one that has")
		}
		command.Env = append(command.Env, variable.GetName()+"="+t.options.Secrets.Resolve(variable))
	}
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, output := io.Pipe()
	command.Input, command.Stdout = input, &lineLimit{to: output}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		result, err := sandbox.Run(t.life, command)
		if err == nil {
			err = fmt.Errorf("the server %s", result)
		} else if t.life.Err() == nil {
			// The SDK may report only that it could not write.
			_, _ = fmt.Fprintln(t.stderr, err)
		}
		_, _ = input.Close(), output.CloseWithError(err)
	}()
	return (&mcp.IOTransport{Reader: stdout, Writer: serverInput{stdin, stdout, exited}}).Connect(ctx)
}

// serverInput gives the server the chance to end by itself when it is closed.
type serverInput struct {
	*os.File
	stdout io.Closer
	exited <-chan struct{}
}

func (s serverInput) Close() error {
	err := errors.Join(s.File.Close(), s.stdout.Close())
	select {
	case <-s.exited:
	case <-time.After(exitGrace):
	}
	return err
}

// lineLimit ends a stream at the first line that is longer than maxMessageBytes.
type lineLimit struct {
	to     *io.PipeWriter
	length int
}

func (l *lineLimit) Write(data []byte) (int, error) {
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		l.length = len(data) - end
	} else if l.length += len(data); l.length > maxMessageBytes {
		_ = l.to.CloseWithError(fmt.Errorf("a message is longer than %d MiB", maxMessageBytes>>20))
	}
	return l.to.Write(data)
}
