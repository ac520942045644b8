package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// A connection carries one request and one response, both as JSON.
type (
	request struct {
		Tool      string          `json:"tool"`
		Arguments json.RawMessage `json:"arguments"`
	}
	response struct {
		Text    string `json:"text"`
		IsError bool   `json:"isError"`
	}
)

// Call runs an orchestration tool in the turn that listens on socket, and returns
// what it said. A tool's error is an error here.
func Call[Args any](socket, tool string, args Args) (string, error) {
	if socket == "" {
		return "", fmt.Errorf("this works only inside a command agent: %s is not set", SocketVariable)
	}
	line := plaintext.JSON(request{Tool: tool, Arguments: json.RawMessage(plaintext.JSON(args))})
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return "", fmt.Errorf("no turn is running: %w", err)
	}
	defer conn.Close()
	var answer response
	if _, err = fmt.Fprintln(conn, line); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	if err != nil {
		return "", fmt.Errorf("the worker did not answer: %w", err)
	}
	if answer.IsError {
		return "", errors.New(answer.Text)
	}
	return answer.Text, nil
}

// server takes tool calls for the length of one turn.
type server struct {
	listener net.Listener
	hangUp   context.CancelFunc
	serving  sync.WaitGroup
}

func listen(ctx context.Context, socket string, handle func(request) *pb.ToolOutput) (*server, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	s := &server{listener: listener, hangUp: hangUp}
	s.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() { serve(ctx, conn, handle) })
		}
	})
	return s, nil
}

func serve(ctx context.Context, conn net.Conn, handle func(request) *pb.ToolOutput) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var call request
	var answer response
	if err := json.NewDecoder(io.LimitReader(conn, workerenv.MaxRPCBytes)).Decode(&call); err != nil {
		answer = response{Text: "reading the call: " + err.Error(), IsError: true}
	} else {
		output := handle(call)
		answer = response{Text: output.GetText(), IsError: output.GetIsError()}
	}
	// A caller that has gone needs no answer.
	_ = json.NewEncoder(conn).Encode(answer)
}

// close returns once no call is being handled.
func (s *server) close() {
	_ = s.listener.Close()
	s.hangUp()
	s.serving.Wait()
}
