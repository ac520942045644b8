// Package workerenv holds what the operator and the worker must agree on: the
// pod's variables and paths, the gateway's headers, and the size limits.
package workerenv

// Variables that the operator sets in the agent container.
const (
	RunName    = "AGENTRUN_NAME"
	GatewayURL = "AGENTRUN_GATEWAY_URL"
	// GatewayCA holds the gateway's CA certificate, as PEM.
	GatewayCA = "AGENTRUN_GATEWAY_CA"
	// CABundle holds further CAs for the worker and its commands to trust, as PEM.
	CABundle = "AGENTRUN_CA_BUNDLE"
	// SecretPrefix starts the name of each secret variable. The worker hides
	// these from the processes that it starts, and masks their values.
	SecretPrefix = "AGENTRUN_SECRET_"
)

// Paths in the agent container.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
	// TokenFile holds the pod-bound token, which the kubelet rotates.
	TokenFile = "/var/run/agentrun/gateway/token"
)

// The worker answers the kubelet's liveness probe here.
const (
	HealthPort = 19347
	HealthPath = "/healthz"
)

// Headers of every gateway call, beside the bearer token.
const (
	RunNameHeader = "Agentrun-Name"
	RunUIDHeader  = "Agentrun-Task-Id"
)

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
