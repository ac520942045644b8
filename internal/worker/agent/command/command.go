// Package command runs any program as an agent, once per turn.
package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Variables that the program gets, beside workerenv.RunName.
const (
	parentVariable     = "AGENTRUN_PARENT"
	turnVariable       = "AGENTRUN_TURN"
	promptFileVariable = "AGENTRUN_PROMPT_FILE"
	// SocketVariable names the socket on which the worker takes tool calls.
	SocketVariable = "AGENTRUN_SOCKET"
)

// Options say what to run, and where.
type Options struct {
	Config  *pb.WorkerConfig
	Sandbox *sandboxapi.Peer
	// SharedDir is a folder that the worker writes, and the sandbox only reads.
	SharedDir string
	// Output is given the program's output as it comes, masked.
	Output func(text string)
}

// Agent is a command agent.
type Agent struct{ options Options }

// New returns an Agent for a Config that has a command.
func New(options Options) *Agent { return &Agent{options: options} }

// Close does nothing, since the program runs only during a turn.
func (*Agent) Close() error { return nil }

// RunTurn runs the program once, and serves its tool calls meanwhile.
func (a *Agent) RunTurn(ctx context.Context, turn agent.Turn) (*pb.TurnEnded, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	output := newOutput(turn, a.options)
	calls := newCalls(turn, output.flush)
	command, err := a.command(turn, output)
	if err != nil {
		return agent.Failed("CommandFailed", "preparing the command: %v", err), nil
	}
	server, err := listen(ctx, a.socket(), func(request request) *pb.ToolOutput {
		result, err := calls.run(ctx, request)
		if err != nil {
			stop(err)
		}
		return result
	})
	if err != nil {
		return agent.Failed("CommandFailed", "listening for the command's tool calls: %v", err), nil
	}

	turn.SetActivity("running " + command.Args[0])
	result, err := a.options.Sandbox.Run(ctx, command)
	server.close()
	output.close()

	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrNotExist):
		return agent.Failed("CommandNotFound", "%q, or the interpreter that it names, is not in the image: %v", command.Args[0], err), nil
	case err != nil:
		return agent.Failed("CommandFailed", "the command could not start: %v", err), nil
	case !result.Succeeded():
		return agent.Failed("CommandFailed", "the command %s\n%s", result, output.end), nil
	case calls.ending != nil:
		return calls.ending, nil
	default:
		return agent.Stopped(strings.TrimSpace(output.result.String())), nil
	}
}

func (a *Agent) socket() string { return filepath.Join(a.options.SharedDir, "tools.sock") }

func (a *Agent) command(turn agent.Turn, output *output) (process.Command, error) {
	promptFile := filepath.Join(a.options.SharedDir, "prompt")
	if err := os.WriteFile(promptFile, []byte(promptOf(turn.Transcript())), 0o644); err != nil {
		return process.Command{}, err
	}
	return process.Command{
		Args: a.options.Config.GetCommand(),
		Env: []string{
			workerenv.RunName + "=" + a.options.Config.GetRunName(),
			parentVariable + "=" + a.options.Config.GetParentName(),
			fmt.Sprintf("%s=%d", turnVariable, turn.Number()),
			promptFileVariable + "=" + promptFile,
			SocketVariable + "=" + a.socket(),
		},
		Stdin:  encodeInputs(turn),
		Stdout: output.stdout,
		Stderr: output.stderr,
	}, nil
}

// promptOf returns the run's own prompt. One before a handoff was another run's.
func promptOf(entries []*pb.Entry) (prompt string) {
	for _, entry := range entries {
		if input := entry.GetInput(); input.GetKind() == pb.Input_KIND_PROMPT || entry.GetHandoff() != nil {
			prompt = input.GetText()
		}
	}
	return prompt
}

// encodeInputs returns the program's standard input.
func encodeInputs(turn agent.Turn) []byte {
	type input struct {
		Kind     string   `json:"kind"`
		From     string   `json:"from,omitempty"`
		Phase    string   `json:"phase,omitempty"`
		Text     string   `json:"text"`
		User     string   `json:"user,omitempty"`
		Files    []string `json:"files,omitempty"`
		Repeated bool     `json:"repeated,omitempty"`
		// These come with the answer to a request for approval.
		Approved *bool  `json:"approved,omitempty"`
		Outcome  string `json:"outcome,omitempty"`
	}
	line := struct {
		Turn   int32   `json:"turn"`
		Inputs []input `json:"inputs"`
	}{Turn: turn.Number(), Inputs: []input{}}
	unfinished := unfinishedInputs(turn.Transcript())
	for i, in := range slices.Concat(unfinished, turn.Inputs()) {
		next := input{
			Kind: transcript.InputKind(in.GetKind()), From: in.GetFrom(), Phase: in.GetPhase(), Text: in.GetText(), User: in.GetUser(), Files: transcript.AttachmentPaths(in),
			Repeated: i < len(unfinished),
		}
		if approval := in.GetApproval(); approval != nil {
			next.Approved, next.Outcome = new(approval.GetApproved()), approval.GetOutcome()
		}
		line.Inputs = append(line.Inputs, next)
	}
	return []byte(plaintext.JSON(line) + "\n")
}
