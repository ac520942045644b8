package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentRun is one conversation with an agent. It can wait for events without
// ending, and it outlives its pods.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=arun,categories=agentrun-all
// +kubebuilder:selectablefield:JSONPath=".status.phase"
// +kubebuilder:selectablefield:JSONPath=".spec.parent"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="Tree",type=string,JSONPath=".status.treePhase"
// +kubebuilder:printcolumn:name="Children",type=string,JSONPath=".status.childrenDone"
// +kubebuilder:printcolumn:name="Watchdog",type=string,JSONPath=".status.watchdogDeadline"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Parent",type=string,JSONPath=".spec.parent",priority=1
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=".status.execution.podName",priority=1
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=".status.usage.totalTokens",priority=1
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=".status.usage.cost",priority=1
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.metadata.annotations.agentrun\.dev/user`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.message",priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be no more than 63 characters"
type AgentRun struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to run. Only cancel, limits and ttlSecondsAfterDone may be edited.
	// +optional
	// +kubebuilder:default={}
	Spec AgentRunSpec `json:"spec,omitzero"`

	// status says where the run stands.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	// +structType=atomic
	Status AgentRunStatus `json:"status,omitzero"`
}

// AgentRunList is a list of AgentRuns.
// +kubebuilder:object:root=true
type AgentRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentRun `json:"items"`
}

// AgentRunSpec says what to run. hack/freeze-spec adds the rule that keeps it from being edited.
//
// +kubebuilder:validation:XValidation:rule="!has(self.handoff) || !has(self.parent)",fieldPath=".handoff",message="cannot be combined with parent: a child starts from its parent's files"
// +kubebuilder:validation:XValidation:rule="!has(self.files) || has(self.prompt) && self.prompt.trim() != \"\"",fieldPath=".files",message="needs a prompt that says what to do with them"
type AgentRunSpec struct {
	// prompt is the first turn's input, up to 128 KiB. Without one, or with only
	// white space, the run sets up and its first message starts its first turn.
	// +optional
	// +kubebuilder:validation:MaxLength=131072
	// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 131072",message="may not be more than 131072 bytes"
	Prompt string `json:"prompt,omitempty"`

	// files go to the agent with the prompt.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Files []Attachment `json:"files,omitempty"`

	// outputSchema is a JSON Schema of up to 32 KiB. With it, the run succeeds only
	// with an output that matches, which then stands in status.output.
	// +optional
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	OutputSchema *runtime.RawExtension `json:"outputSchema,omitempty"`

	// templateName names the AgentTemplate that supplies the settings that this run
	// leaves out. Without it a root uses the template "default", if there is one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	TemplateName string `json:"templateName,omitempty"`

	// parent makes this run a child of the named run in the same namespace. It
	// inherits that run's settings, reports its endings to it, and is deleted with it.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Parent string `json:"parent,omitempty"`

	// handoff starts this run from a copy of another conversation and its files.
	// Without a prompt, the handoff supplies one if there is work to go on with.
	// +optional
	Handoff *Handoff `json:"handoff,omitempty"`

	// cancel stops this run (Self), or this run and all its descendants (Tree).
	// Nothing restarts them until it is unset and a new message comes.
	// +optional
	Cancel CancelScope `json:"cancel,omitempty"`

	Settings `json:",inline"`
}

// CancelScope says which runs a cancel stops.
// +kubebuilder:validation:Enum=Self;Tree
type CancelScope string

// The scopes of a cancel.
const (
	CancelSelf CancelScope = "Self"
	CancelTree CancelScope = "Tree"
)
