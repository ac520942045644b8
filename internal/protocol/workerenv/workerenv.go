// Package workerenv holds what the operator and the worker must agree on: the
// pod's variables and paths, the gateway's headers, and the limits.
package workerenv

import (
	"fmt"
	"time"
)

// Variables that the operator sets in the worker's container. The agent's has
// RunName, CABundle, and under SecretPrefix copies of the Secrets in the run's env.
const (
	RunName    = "AGENTRUN_NAME"
	GatewayURL = "AGENTRUN_GATEWAY_URL"
	// GatewayCA holds the gateway's CA certificate, as PEM.
	GatewayCA = "AGENTRUN_GATEWAY_CA"
	// CABundle holds further CAs for the worker and its commands to trust, as PEM.
	CABundle = "AGENTRUN_CA_BUNDLE"
	// InstallDir, if set, is where the worker copies agentrun to, for a user's image.
	InstallDir = "AGENTRUN_INSTALL_DIR"
	// MCPContainers names the MCP servers that have a container of their own, with spaces between.
	MCPContainers = "AGENTRUN_MCP_CONTAINERS"
	// SecretPrefix starts the name of each secret variable. These are hidden
	// from the agent's programs, and their values are masked.
	SecretPrefix = "AGENTRUN_SECRET_"
)

// Paths in the pod.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
	// StateDir is a volume of its own in each container, which an agent that fills or empties /tmp leaves alone.
	StateDir = "/agentrun/state"
	// SharedDir holds sockets and files for the agent. The worker writes it, and the agent's container only reads it.
	SharedDir = "/agentrun/shared"
	// TokenFile, in the worker's container, holds the pod-bound token, which the kubelet rotates.
	TokenFile = "/var/run/agentrun/gateway/token"
)

// MCPDir is to an MCP server's own container what SharedDir is to the agent's.
func MCPDir(server string) string { return "/agentrun/mcp/" + server }

// Socket returns where the worker waits for the container that shares dir with it.
func Socket(dir string) string { return dir + "/sandbox.sock" }

// ReasonImageUnsuitable is a run's reason when its image has a MissingProgram.
const ReasonImageUnsuitable = "ImageUnsuitable"

// ReasonWarmPodUnfit is a warm worker's failure when what it has prepared is not what its run needs.
const ReasonWarmPodUnfit = "WarmPodUnfit"

// MissingProgram says that an image lacks sh or git.
func MissingProgram(name string) error {
	return fmt.Errorf("the image has no %s on its PATH: use one with both sh and git", name)
}

// The worker answers the kubelet's liveness probe here.
const (
	HealthPort = 19347
	HealthPath = "/healthz"
)

// ProxyAddress is where the worker relays a proxy that has a password.
const ProxyAddress = "127.0.0.1:19348"

// Headers of every gateway call, beside the bearer token.
const (
	RunNameHeader = "Agentrun-Name"
	RunUIDHeader  = "Agentrun-Task-Id"
)

// ConnectTimeout is how long a worker waits for a connection, and then for its handshake.
const ConnectTimeout = 5 * time.Second

// Size limits.
const (
	// MaxTextBytes bounds a prompt or a message.
	MaxTextBytes = 128 << 10
	// MaxRPCBytes bounds one message of the protocol, and so one segment.
	MaxRPCBytes = 16 << 20
	// MaxDraftBytes is how much of the end of an unfinished answer viewers get.
	MaxDraftBytes = 16 << 10
	// BlobChunkBytes is how much of a blob goes into one message.
	BlobChunkBytes = 256 << 10
)
