package v1

// Attachment is a file for the agent, as `kubectl agentrun run --file` and `send --file` upload it.
type Attachment struct {
	// name is the file's name in the pod, without a folder.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[^/\\\x00-\x1f\x7f]*[^/\\\x00-\x1f\x7f.][^/\\\x00-\x1f\x7f]*$`
	Name string `json:"name"`

	// upload is the id that the gateway gave the file. It is good for an hour, in its namespace.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]+$`
	Upload string `json:"upload"`
}
