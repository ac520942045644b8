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

// AgentRunSpec says what to run.
//
// +kubebuilder:validation:XValidation:rule="has(self.prompt) ? has(oldSelf.prompt) && self.prompt == oldSelf.prompt : !has(oldSelf.prompt)",fieldPath=".prompt",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.templateName) ? has(oldSelf.templateName) && self.templateName == oldSelf.templateName : !has(oldSelf.templateName)",fieldPath=".templateName",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.parent) ? has(oldSelf.parent) && self.parent == oldSelf.parent : !has(oldSelf.parent)",fieldPath=".parent",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.handoff) ? has(oldSelf.handoff) && self.handoff == oldSelf.handoff : !has(oldSelf.handoff)",fieldPath=".handoff",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="!has(self.handoff) || !has(self.parent)",fieldPath=".handoff",message="cannot be combined with parent: a child starts from its parent's files"
// +kubebuilder:validation:XValidation:rule="has(self.agent) ? has(oldSelf.agent) && self.agent == oldSelf.agent : !has(oldSelf.agent)",fieldPath=".agent",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.model) ? has(oldSelf.model) && self.model == oldSelf.model : !has(oldSelf.model)",fieldPath=".model",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.instructions) ? has(oldSelf.instructions) && self.instructions == oldSelf.instructions : !has(oldSelf.instructions)",fieldPath=".instructions",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.mcpServers) ? has(oldSelf.mcpServers) && self.mcpServers == oldSelf.mcpServers : !has(oldSelf.mcpServers)",fieldPath=".mcpServers",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.approvals) ? has(oldSelf.approvals) && self.approvals == oldSelf.approvals : !has(oldSelf.approvals)",fieldPath=".approvals",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.workspace) ? has(oldSelf.workspace) && self.workspace == oldSelf.workspace : !has(oldSelf.workspace)",fieldPath=".workspace",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.image) ? has(oldSelf.image) && self.image == oldSelf.image : !has(oldSelf.image)",fieldPath=".image",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env : !has(oldSelf.env)",fieldPath=".env",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.envFrom) ? has(oldSelf.envFrom) && self.envFrom == oldSelf.envFrom : !has(oldSelf.envFrom)",fieldPath=".envFrom",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.resources) ? has(oldSelf.resources) && self.resources == oldSelf.resources : !has(oldSelf.resources)",fieldPath=".resources",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.serviceAccountName) ? has(oldSelf.serviceAccountName) && self.serviceAccountName == oldSelf.serviceAccountName : !has(oldSelf.serviceAccountName)",fieldPath=".serviceAccountName",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.podTemplate) ? has(oldSelf.podTemplate) && self.podTemplate == oldSelf.podTemplate : !has(oldSelf.podTemplate)",fieldPath=".podTemplate",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.idleOnCompleteSeconds) ? has(oldSelf.idleOnCompleteSeconds) && self.idleOnCompleteSeconds == oldSelf.idleOnCompleteSeconds : !has(oldSelf.idleOnCompleteSeconds)",fieldPath=".idleOnCompleteSeconds",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.wait) ? has(oldSelf.wait) && self.wait == oldSelf.wait : !has(oldSelf.wait)",fieldPath=".wait",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.network) ? has(oldSelf.network) && self.network == oldSelf.network : !has(oldSelf.network)",fieldPath=".network",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.onWorkerLoss) ? has(oldSelf.onWorkerLoss) && self.onWorkerLoss == oldSelf.onWorkerLoss : !has(oldSelf.onWorkerLoss)",fieldPath=".onWorkerLoss",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.files) ? has(oldSelf.files) && self.files == oldSelf.files : !has(oldSelf.files)",fieldPath=".files",message="cannot be changed: create a new run"
// +kubebuilder:validation:XValidation:rule="has(self.outputSchema) ? has(oldSelf.outputSchema) && self.outputSchema == oldSelf.outputSchema : !has(oldSelf.outputSchema)",fieldPath=".outputSchema",message="cannot be changed: create a new run"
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
