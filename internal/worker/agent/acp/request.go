package acp

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
)

// request makes a request outside a prompt, and passes over all updates meanwhile.
func request[Result, Params any](ctx context.Context, t *turn, method string, params Params) (result Result, err error) {
	r := t.running
	id := link.Call(r.link, method, params)
	limit := time.NewTimer(t.options.Timeouts.Start)
	defer limit.Stop()
	for {
		select {
		case <-ctx.Done():
			return result, context.Cause(ctx)
		case <-limit.C:
			return result, faultf(reasonAgentHung, "the agent did not answer %s within %s", method, t.options.Timeouts.Start)
		case message, open := <-r.link.Messages:
			if !open {
				return result, t.exitFault()
			}
			if response, ok := message.(*jsonrpc.Response); ok && response.ID == id {
				return decodeResponse[Result](method, response)
			}
			r.passOver(message)
		}
	}
}

func (r *running) passOver(message jsonrpc.Message) {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		r.link.Refuse(request.ID, jsonrpc.CodeMethodNotFound, "the worker does not serve "+request.Method)
	}
}

func decodeResponse[Result any](method string, response *jsonrpc.Response) (result Result, err error) {
	if response.Error != nil {
		return result, refusalFault(method, response.Error)
	}
	if len(response.Result) > 0 && string(response.Result) != "null" {
		if err := json.Unmarshal(response.Result, &result); err != nil {
			return result, faultf(reasonAgentProtocolError, "the agent's answer to %s is malformed: %v", method, err)
		}
	}
	return result, nil
}
