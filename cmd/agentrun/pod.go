package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/executable"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/containers"
)

// pod is the worker's view of its pod's other containers.
type pod struct {
	agent *containers.Listener
	mcp   map[string]*containers.Listener
}

// listen gives the other containers what they wait for: a socket each, and in a user's image this program.
func listen() (p pod, err error) {
	if p.agent, err = containers.Listen(workerenv.Socket(workerenv.SharedDir)); err != nil {
		return p, fmt.Errorf("listening for the agent's container: %w", err)
	}
	p.mcp = map[string]*containers.Listener{}
	for _, server := range strings.Fields(os.Getenv(workerenv.MCPContainers)) {
		if p.mcp[server], err = containers.Listen(workerenv.Socket(workerenv.MCPDir(server))); err != nil {
			return p, fmt.Errorf("listening for the container of the MCP server %s: %w", server, err)
		}
	}
	if dir := os.Getenv(workerenv.InstallDir); dir != "" {
		if err := executable.Install(dir); err != nil {
			return p, fmt.Errorf("copying agentrun for the run's image: %w", err)
		}
	}
	return p, nil
}

func (p pod) connect(ctx context.Context) (sandboxes worker.Sandboxes, err error) {
	sandboxes.MCP = map[string]*sandboxapi.Peer{}
	for server, container := range p.mcp {
		if sandboxes.MCP[server], err = container.Await(ctx); err != nil {
			return sandboxes, err
		}
	}
	sandboxes.Agent, err = p.agent.Await(ctx)
	return sandboxes, err
}

func (p pod) close() {
	p.agent.Close()
	for _, container := range p.mcp {
		container.Close()
	}
}
