package v1

// Network says what a worker's pod may reach. It needs a network plugin that enforces NetworkPolicies.
type Network struct {
	// cloudMetadata lets the pod reach the cloud's metadata addresses, where the node's
	// own identity is. Workload identity needs that. The default is false.
	// +optional
	CloudMetadata *bool `json:"cloudMetadata,omitempty"`
}
