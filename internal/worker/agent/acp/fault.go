package acp

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Reasons for a run's status.
const (
	reasonAgentExited        = "AgentExited"
	reasonAgentFailed        = "AgentFailed"
	reasonAgentHung          = "AgentHung"
	reasonAgentNotFound      = "AgentNotFound"
	reasonAgentProtocolError = "AgentProtocolError"
	reasonLoginRefused       = "LoginRefused"
)

// codeAuthRequired is ACP's error for an agent that is not logged in.
const codeAuthRequired = -32000

// maxRefusalBytes leaves room in a status for the end of the agent's standard error.
const maxRefusalBytes = 2 << 10

// fault is the agent's own failure, which ends the turn and not the worker.
type fault struct {
	reason, message string
	// ofModel says that the agent itself did no wrong.
	ofModel bool
}

func (f *fault) Error() string { return f.message }

func faultf(reason, format string, args ...any) error {
	return &fault{reason: reason, message: fmt.Sprintf(format, args...)}
}

// ending quotes what the agent's process, if it had one, printed last.
func (f *fault) ending(process *link.Link) *pb.TurnEnded {
	message := f.message
	if process == nil || f.ofModel {
		return agent.Failed(f.reason, "%s", message)
	}
	if noise := process.Noise(); noise != "" {
		message += "\nIts standard output held text that is not ACP:\n" + noise
	}
	if stderr := process.Stderr(); stderr != "" {
		message += "\nThe end of its standard error:\n" + stderr
	}
	return agent.Failed(f.reason, "%s", message)
}

func (t *turn) exitFault() error {
	result, err := t.running.link.Exit()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return faultf(reasonAgentNotFound, "%q, or the interpreter that it names, is not in the image: "+
			"set image to one that has it, or install it with workspace.setup", t.preset.Command[0])
	case err != nil:
		return faultf(reasonAgentFailed, "the agent could not start: %v", err)
	}
	return faultf(reasonAgentExited, "the agent %s", result)
}

func refusalFault(method string, err error) error {
	text, code := err.Error(), int64(0)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		text, code = strings.TrimSpace(refusal.Message+" "+string(refusal.Data)), refusal.Code
	}
	text = plaintext.Shorten(text, maxRefusalBytes)
	if code == codeAuthRequired {
		return faultf(reasonLoginRefused, "the agent is not logged in; give the run a model with apiKeySecretRef, or the agent's own credentials in env: %s", text)
	}
	return faultf(reasonAgentFailed, "the agent refused %s: %s", method, text)
}

func modelFault(trouble *model.Error) error {
	reason, message := trouble.Status()
	return &fault{reason: reason, message: message, ofModel: true}
}
