package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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
// +kubebuilder:printcolumn:name="Warm",type=integer,JSONPath=".status.warmReady"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type AgentTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec holds the settings. A run's own value wins: objects merge by field and
	// named lists by name, but agent and model are replaced whole.
	// +optional
	Spec AgentTemplateSpec `json:"spec,omitzero"`

	// status says whether runs can use the template.
	// +optional
	Status AgentTemplateStatus `json:"status,omitzero"`
}

// AgentTemplateSpec is the settings that a template's runs get, and its warm pool.
type AgentTemplateSpec struct {
	Settings `json:",inline"`

	// warm keeps pods prepared, with their repositories cloned and workspace.install done.
	// A run whose pod would be the same takes one.
	// +optional
	Warm *WarmPool `json:"warm,omitempty"`
}

// WarmPool says how many pods a template keeps prepared.
type WarmPool struct {
	// replicas is how many pods wait for a run.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=200
	Replicas int32 `json:"replicas"`
}

// The conditions of a template.
const (
	// TemplateReady is false while no pod can be built from the template.
	TemplateReady = "Ready"
	// TemplateWarm is true while a template with a warm pool has all of its pods prepared.
	TemplateWarm = "Warm"
)

// AgentTemplateStatus says whether runs can use a template.
type AgentTemplateStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, for kstatus Stalled while the template is invalid, and Warm if it has a pool.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// warmReady is how many warm pods a run could take now.
	// +optional
	// +kubebuilder:validation:Minimum=0
	WarmReady int32 `json:"warmReady,omitempty"`

	// warmPods are the UIDs of the pool's pods. No other pod counts as one, whatever its labels say.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=400
	// +kubebuilder:validation:items:Type=string
	// +kubebuilder:validation:items:MaxLength=64
	WarmPods []types.UID `json:"warmPods,omitempty"`
}

// AgentTemplateList is a list of AgentTemplates.
// +kubebuilder:object:root=true
type AgentTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentTemplate `json:"items"`
}
