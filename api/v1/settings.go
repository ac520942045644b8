package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Settings may stand in a run or in a template. Defaults apply after merging.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.approvals) && has(self.approvals.require) && has(self.agent) && has(self.agent.command)) || self.approvals.require.all(name, name == 'push')",fieldPath=".approvals",message="cannot be enforced on a command agent, except for push"
// +kubebuilder:validation:XValidation:rule="!has(self.agent) || !has(self.agent.acp) || !has(self.agent.acp.preset) || !has(self.model) || self.agent.acp.preset in ['OpenCode', self.model.provider == 'Anthropic' ? 'ClaudeCode' : self.model.provider == 'OpenAI' ? 'Codex' : 'Gemini']",fieldPath=".model.provider",message="must be Anthropic for ClaudeCode, OpenAI for Codex, and Google for Gemini"
// +kubebuilder:validation:XValidation:rule="!has(self.agent) || !has(self.agent.acp) || !has(self.agent.acp.preset) || self.agent.acp.preset != 'Codex' || !has(self.model) || !has(self.model.api) || self.model.api == 'Responses'",fieldPath=".model.api",message="must be Responses for Codex"
// +kubebuilder:validation:XValidation:rule="!has(self.agent) || !has(self.agent.acp) || !has(self.model) || !has(self.model.platform)",fieldPath=".model.platform",message="is not for an ACP agent: leave model out, and configure the agent through env"
type Settings struct {
	// agent picks the kind of agent. Without it, or when empty, the built-in one runs.
	// +optional
	Agent *Agent `json:"agent,omitempty"`

	// model is the model that the built-in agent or an ACP agent talks to.
	// +optional
	Model *Model `json:"model,omitempty"`

	// instructions are added to the system prompt of the built-in agent or an ACP agent.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Instructions string `json:"instructions,omitempty"`

	// mcpServers give the built-in agent or an ACP agent more tools.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	MCPServers []MCPServer `json:"mcpServers,omitempty"`

	// approvals makes tool calls wait for a user. There are none by default, since
	// the pod is the sandbox.
	// +optional
	Approvals *Approvals `json:"approvals,omitempty"`

	// workspace says how to fill /workspace.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`

	// image is any Linux image with sh and git. The default is the operator's worker image.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image,omitempty"`

	// env sets variables for the agent and its commands, as in a container.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Env []corev1.EnvVar `json:"env,omitempty"`

	// envFrom sets variables from ConfigMaps and Secrets, as in a container.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`

	// resources of the agent container.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// serviceAccountName is the pod's ServiceAccount. Its API token is not mounted
	// unless podTemplate asks for that.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// podTemplate, with metadata and spec, is merged over the operator's pod as a
	// strategic merge patch. The worker's container is named "agent".
	// +optional
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`

	// network says what the pod may reach.
	// +optional
	Network *Network `json:"network,omitempty"`

	// idleOnCompleteSeconds is how long the worker stays after Success, Error or
	// Blocked, so that new input can reuse it. It never runs during a wait. The
	// default is 300, and 0 for spawned children.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=31536000
	IdleOnCompleteSeconds *int32 `json:"idleOnCompleteSeconds,omitempty"`

	// wait tunes the phase WaitingForEvents.
	// +optional
	Wait *WaitSettings `json:"wait,omitempty"`

	// onWorkerLoss says what a lost pod means: Replace, the default, goes on in a
	// new one, and End ends the run.
	// +optional
	OnWorkerLoss WorkerLossPolicy `json:"onWorkerLoss,omitempty"`

	// ttlSecondsAfterDone deletes a root, with its children and stored data, this
	// long after its whole tree is done. Children live as long as their root.
	// It is ignored if Flux or Argo CD manages a run of the tree.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=315360000
	TTLSecondsAfterDone *int32 `json:"ttlSecondsAfterDone,omitempty"`

	// limits bound the run. A root's limits bind its whole tree.
	// +optional
	Limits *Limits `json:"limits,omitempty"`
}

// WorkerLossPolicy says what a lost pod means for its run.
// +kubebuilder:validation:Enum=Replace;End
type WorkerLossPolicy string

// The policies for a lost pod.
const (
	WorkerLossReplace WorkerLossPolicy = "Replace"
	WorkerLossEnd     WorkerLossPolicy = "End"
)

// WaitSettings tune the phase WaitingForEvents.
type WaitSettings struct {
	// idleTimeoutSeconds applies to waits that give none. The watchdog wakes the
	// agent 30 s before it, but no sooner than 5 s into the wait. Zero or less
	// means the default, 1800.
	// +optional
	// +kubebuilder:validation:Minimum=-31536000
	// +kubebuilder:validation:Maximum=31536000
	IdleTimeoutSeconds *int32 `json:"idleTimeoutSeconds,omitempty"`

	// minIdleTimeoutSeconds raises shorter timeouts, so that the agent cannot poll.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=31536000
	MinIdleTimeoutSeconds *int32 `json:"minIdleTimeoutSeconds,omitempty"`

	// hibernateAfterSeconds gives up the pod once a wait has lasted this long. The
	// run goes on waiting, and wakes in a new pod. By default the pod stays.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=31536000
	HibernateAfterSeconds *int32 `json:"hibernateAfterSeconds,omitempty"`
}

// MaxChildren is the most children that one run can have, whatever its limits.
const MaxChildren = 2000

// Limits bound a run. Reaching one refuses a spawn, or ends the run with the
// reason LimitReached. Raise it and send a message, and the run goes on.
type Limits struct {
	// maxDepth is how many generations may stand below the root. The default is 3.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	MaxDepth *int64 `json:"maxDepth,omitempty"`

	// maxChildren is how many children one run may have. The default is 100.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2000
	MaxChildren *int64 `json:"maxChildren,omitempty"`

	// maxActiveChildren is how many of one run's children may be starting or in
	// progress before further ones queue. The default is 10.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000
	MaxActiveChildren *int64 `json:"maxActiveChildren,omitempty"`

	// maxTreeRuns is how many runs the tree may hold, the root included. The default is 500.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxTreeRuns *int64 `json:"maxTreeRuns,omitempty"`

	// maxTurns is how many turns one run may take. The default is 500.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxTurns *int64 `json:"maxTurns,omitempty"`

	// maxWorkingSeconds is how long one run may be InProgress in all. The default is 14400.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=315360000
	MaxWorkingSeconds *int64 `json:"maxWorkingSeconds,omitempty"`

	// activeDeadlineSeconds is how long after its start the run and its descendants
	// must be done, waiting included. There is none by default.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=315360000
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`

	// maxTreeTokens is how many input and output tokens the run and its descendants
	// may use. Those read from a prompt cache don't count. The default is 50000000.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	MaxTreeTokens *int64 `json:"maxTreeTokens,omitempty"`

	// maxRestarts is how many crashes in a row are retried. The default is 5.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	MaxRestarts *int64 `json:"maxRestarts,omitempty"`

	// maxMessages is how many messages one run's agent may send. The default is 10000.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	MaxMessages *int64 `json:"maxMessages,omitempty"`
}
