// Package link runs an ACP agent's process, and exchanges JSON-RPC messages with it.
//
// The ACP SDK's own connection hangs up on a line over 10 MiB, and on a replay that
// runs 1024 updates ahead. Here an agent waits until its messages have been taken.
package link

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/process"
)

const (
	// quoteBytes is how much of each stream's end a failure quotes.
	quoteBytes = 2 << 10
	// exitGrace lets an agent whose input has closed write its session out.
	exitGrace = 500 * time.Millisecond
)

// Link is a running agent. Its methods are for one goroutine.
type Link struct {
	// Messages closes once the agent has exited, after all that it wrote.
	Messages <-chan jsonrpc.Message

	stdin *os.File
	// written closes when the latest message has been written.
	written chan struct{}
	lastID  float64

	stderr, noise *process.Buffer
	kill          context.CancelFunc
	result        process.Result
	err           error
}

// Start starts an agent. If that fails, Messages closes and Exit says why.
func Start(sandbox *sandboxapi.Peer, command process.Command, masker *secret.Masker) (*Link, error) {
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	messages := make(chan jsonrpc.Message)
	l := &Link{
		Messages: messages, stdin: stdin, written: make(chan struct{}), kill: kill,
		stderr: process.NewBuffer(0, quoteBytes), noise: process.NewBuffer(0, quoteBytes),
	}
	close(l.written)

	stdout, output := io.Pipe()
	stderr := masker.Writer(l.stderr)
	command.Input, command.Stdout, command.Stderr, command.EndGroup = input, output, stderr, true
	go func() {
		l.result, l.err = sandbox.Run(ctx, command)
		_, _, _ = input.Close(), stderr.Close(), output.Close()
	}()
	go func() {
		defer close(messages)
		noise := masker.Writer(l.noise)
		defer noise.Close()
		read(stdout, maxLineBytes, noise, func(message jsonrpc.Message) { messages <- message })
	}()
	return l, nil
}

// Call sends a request, and returns the id that its response will have.
func Call[Params any](l *Link, method string, params Params) jsonrpc.ID {
	l.lastID++
	id, _ := jsonrpc.MakeID(l.lastID)
	l.send(&jsonrpc.Request{ID: id, Method: method, Params: encode(params)})
	return id
}

// Notify sends a notification.
func Notify[Params any](l *Link, method string, params Params) {
	l.send(&jsonrpc.Request{Method: method, Params: encode(params)})
}

// Reply answers a request of the agent.
func Reply[Result any](l *Link, id jsonrpc.ID, result Result) {
	l.send(&jsonrpc.Response{ID: id, Result: encode(result)})
}

// Refuse answers a request of the agent with an error.
func (l *Link) Refuse(id jsonrpc.ID, code int64, message string) {
	l.send(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: message}})
}

func encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return encoded
}

// send keeps messages in order, and never blocks on an agent that does not read.
func (l *Link) send(message jsonrpc.Message) {
	previous, written := l.written, make(chan struct{})
	l.written = written
	go func() {
		defer close(written)
		line, err := jsonrpc.EncodeMessage(message)
		if <-previous; err == nil {
			// A write fails only if the agent is gone, which Messages tells.
			_, _ = l.stdin.Write(append(line, '\n'))
		}
	}()
}

// Stop asks the agent to exit, ends its process group, and drops its last messages.
func (l *Link) Stop() {
	defer l.kill()
	defer time.AfterFunc(exitGrace, l.kill).Stop()
	go func(written <-chan struct{}) {
		<-written
		_ = l.stdin.Close()
	}(l.written)
	for open := true; open; {
		_, open = <-l.Messages
	}
}

// Exit says how the agent ended, or why it did not start, once Messages is closed.
func (l *Link) Exit() (process.Result, error) { return l.result, l.err }

// Stderr is the end of the agent's standard error, masked.
func (l *Link) Stderr() string { return strings.TrimSpace(l.stderr.String()) }

// Noise is the end of what the agent printed that was no message, masked.
func (l *Link) Noise() string { return strings.TrimSpace(l.noise.String()) }
