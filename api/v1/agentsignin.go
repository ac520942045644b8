package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentSignIn tells the gateway, for a few minutes, who holds a key. kubectl agentrun
// creates one in the operator's namespace, named by the key's SHA-256, and an admission
// policy refuses it unless its spec is the user that the API server saw.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=".spec.username"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type AgentSignIn struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the user who created this.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: sign in again"
	Spec AgentSignInSpec `json:"spec"`
}

// AgentSignInList is a list of AgentSignIns.
// +kubebuilder:object:root=true
type AgentSignInList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentSignIn `json:"items"`
}

// AgentSignInSpec is a user, as a SelfSubjectReview gives it.
type AgentSignInSpec struct {
	// username is the user's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Username string `json:"username"`

	// uid tells the user from an earlier one of that name.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	UID string `json:"uid,omitempty"`

	// groups are the user's groups.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:items:MaxLength=4096
	Groups []string `json:"groups,omitempty"`

	// extra is what else the authenticator said, such as a token's scopes.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Extra map[string][]string `json:"extra,omitempty"`
}
