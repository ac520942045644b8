package worker

import (
	"context"
	"errors"
	"fmt"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

// Sandboxes are the containers in which the worker has programs run.
type Sandboxes struct {
	Agent *sandboxapi.Peer
	// MCP holds those of the MCP servers that have a container of their own, by the server's name.
	MCP map[string]*sandboxapi.Peer
}

// connect waits for the other containers, and ends the execution when one of them stops.
func (w *worker) connect(executionCtx, agentCtx context.Context) (err error) {
	if w.sandboxes, err = w.Connect(agentCtx); err != nil {
		return err
	}
	watch := func(sandbox *sandboxapi.Peer, stopped error) {
		w.keepRunning(func() error {
			select {
			case <-sandbox.Gone():
				return stopped
			case <-executionCtx.Done():
				return context.Cause(executionCtx)
			}
		})
	}
	watch(w.sandboxes.Agent, errAgentContainerStopped)
	for name, sandbox := range w.sandboxes.MCP {
		watch(sandbox, fmt.Errorf("the container of the MCP server %s has stopped, or no longer answers", name))
	}
	ServeBlobs(w.sandboxes.Agent, w.Gateway.Blobs(w.StateDir), w.StateDir)
	return nil
}

var errAgentContainerStopped = errors.New("the agent's container has stopped, or no longer answers")
