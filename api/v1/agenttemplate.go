package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DefaultTemplateName is the template of the roots that name none.
const DefaultTemplateName = "default"

// AgentTemplate holds settings that runs share. Edits reach new runs only.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=atpl,categories=agentrun-all
// +kubebuilder:printcolumn:name="Model",type=string,JSONPath=".spec.model.name"
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=".spec.image"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type AgentTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec holds the settings. A run's own value wins: objects merge by field and
	// named lists by name, but agent and model are replaced whole.
	// +optional
	Spec Settings `json:"spec,omitzero"`

	// status says whether runs can use the template.
	// +optional
	Status AgentTemplateStatus `json:"status,omitzero"`
}

// TemplateReady is the condition that is false while no pod can be built from a template.
const TemplateReady = "Ready"

// AgentTemplateStatus says whether runs can use a template.
type AgentTemplateStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, and for kstatus Stalled while the template is invalid.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AgentTemplateList is a list of AgentTemplates.
// +kubebuilder:object:root=true
type AgentTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentTemplate `json:"items"`
}
