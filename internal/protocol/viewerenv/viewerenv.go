// Package viewerenv holds what the operator and a person's tools must agree on
// for those to find the gateway, and to trust it.
package viewerenv

// Where the gateway runs.
const (
	// Namespace is the operator's, unless it was installed elsewhere.
	Namespace = "agentrun-system"
	// ManagerSelector finds the manager's pods.
	ManagerSelector = "app.kubernetes.io/name=agentrun,app.kubernetes.io/component=manager"
	// PortName is the gateway's port in those pods.
	PortName = "gateway"
	// AccessRole, in the operator's namespace, lets a person reach the gateway.
	AccessRole = "agentrun-gateway-access"
)

// The ConfigMap in which the manager publishes how to verify the gateway.
const (
	TrustConfigMap = "agentrun-gateway-ca"
	// CAKey holds the CA's certificate, as PEM.
	CAKey = "ca.crt"
	// ServerNameKey holds the name that the gateway's certificate is for.
	ServerNameKey = "serverName"
)

// The subresources of agentruns that RBAC grants. Only the gateway serves them.
const (
	Transcript = "transcript"
	Snapshot   = "snapshot"
)
