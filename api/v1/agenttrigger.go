package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TriggerKind is the kind that owner references to an AgentTrigger carry.
var TriggerKind = GroupVersion.WithKind("AgentTrigger")

// Labels and annotations of what a trigger makes.
const (
	// TriggerLabel on a run or a message names the trigger that made it.
	TriggerLabel = "agentrun.dev/trigger"
	// ListenerLabel on a listener's pod and Service names its trigger.
	ListenerLabel = "agentrun.dev/listener"
	// KeyLabel on a webhook's run holds a hash of the key that its deliveries share.
	KeyLabel = "agentrun.dev/key"
	// DeliveryLabel on a webhook's message holds a hash of the delivery's id.
	DeliveryLabel = "agentrun.dev/delivery"
	// SubjectAnnotation on a run holds, as JSON, the Subject that it was started for.
	SubjectAnnotation = "agentrun.dev/subject"
	// QueuedAnnotation keeps a run from starting until its trigger has room for it.
	QueuedAnnotation = "agentrun.dev/queued"
	// RevivesAnnotation on a message of kind Event lets it bring back a run that has finished.
	RevivesAnnotation = "agentrun.dev/revives"
	// CursorAnnotationPrefix, with a trigger's name, holds what that trigger has told a run.
	CursorAnnotationPrefix = "trigger.agentrun.dev/"
)

// AgentTrigger starts runs for a forge's issues, on a schedule, or for webhooks, and
// tells them what happens next. Deleting it leaves its runs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=atrig,categories=agentrun-all
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Active",type=integer,JSONPath=".status.activeRuns"
// +kubebuilder:printcolumn:name="Queued",type=integer,JSONPath=".status.queuedRuns"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')",message="metadata.name must begin with a letter, have no dot, and be no more than 52 characters"
type AgentTrigger struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what starts a run.
	// +required
	Spec AgentTriggerSpec `json:"spec"`

	// status says whether the trigger works.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AgentTriggerStatus `json:"status,omitzero"`
}

// AgentTriggerList is a list of AgentTriggers.
// +kubebuilder:object:root=true
type AgentTriggerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentTrigger `json:"items"`
}

// AgentTriggerSpec says what starts a run.
//
// +kubebuilder:validation:XValidation:rule="[has(self.forge), has(self.schedule), has(self.webhook)].exists_one(set, set)",message="set exactly one of forge, schedule and webhook"
// +kubebuilder:validation:XValidation:rule="has(self.forge) == has(oldSelf.forge) && has(self.schedule) == has(oldSelf.schedule)",message="the kind of trigger cannot be changed: create a new trigger"
// +kubebuilder:validation:XValidation:rule="has(self.forge) || (has(self.prompt) && self.prompt.trim() != \"\")",fieldPath=".prompt",message="is required with schedule and webhook"
type AgentTriggerSpec struct {
	// templateName names the runs' AgentTemplate. Without it they use the template "default", if there is one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	TemplateName string `json:"templateName,omitempty"`

	// prompt stands before the text of what triggered the run. It may have 32 KiB.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 32768",message="may not be more than 32768 bytes"
	Prompt string `json:"prompt,omitempty"`

	// maxActiveRuns is how many of the trigger's runs may be starting or in progress
	// before new ones queue. Runs at rest don't count. The default is 5.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	MaxActiveRuns int32 `json:"maxActiveRuns,omitempty"`

	// suspend keeps new runs from being created. Those that exist still get their events.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// forge starts a run for an issue or a pull request, and follows it to the merge.
	// +optional
	Forge *ForgeTrigger `json:"forge,omitempty"`

	// schedule starts runs at set times.
	// +optional
	Schedule *ScheduleTrigger `json:"schedule,omitempty"`

	// webhook starts and wakes runs for requests to the Service <name>-webhook.
	// +optional
	Webhook *WebhookTrigger `json:"webhook,omitempty"`
}

// ForgeType is a kind of forge. Forgejo is Gitea.
// +kubebuilder:validation:Enum=GitHub;GitLab;Gitea
type ForgeType string

// The kinds of forge.
const (
	ForgeGitHub ForgeType = "GitHub"
	ForgeGitLab ForgeType = "GitLab"
	ForgeGitea  ForgeType = "Gitea"
)

// ForgeTrigger watches one repository.
type ForgeTrigger struct {
	// type is GitHub, GitLab, or Gitea, which is also for Forgejo.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create a new trigger"
	Type ForgeType `json:"type"`

	// url is the repository's address, such as https://github.com/team/app.
	// +required
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?#[:space:]]+(/[A-Za-z0-9_.~+-]+){2,}/?$')",message="must look like https://git.example.com/team/app, without credentials"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create a new trigger"
	URL string `json:"url"`

	// secretName names a Secret with token, or a GitHub App's app-id and private-key.
	// With the key webhook-secret too, the forge's webhooks make the trigger look sooner.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// label starts a run when someone who may write sets it. Removing it cancels the run.
	// +optional
	// +kubebuilder:default=agent
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self != '' && self == self.trim() && !self.contains(',')",message="must be one label, without commas or spaces around it"
	Label string `json:"label,omitempty"`

	// mention, such as @app-bot, starts a run when someone who may write uses it.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^\S+$`
	Mention string `json:"mention,omitempty"`

	// allowBots lists the bots that count as people who may write.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=128
	AllowBots []string `json:"allowBots,omitempty"`

	// pollSeconds is how often the forge is asked for news. The default is 30.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	PollSeconds int32 `json:"pollSeconds,omitempty"`

	// settleSeconds is how long a commit's checks must have stood, with none pending,
	// before the run is told of them. Word that there are none takes four times as
	// long. The default is 15.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	SettleSeconds int32 `json:"settleSeconds,omitempty"`
}

// ConcurrencyPolicy says what a schedule does while its last run is not done.
// +kubebuilder:validation:Enum=Allow;Forbid;Replace
type ConcurrencyPolicy string

// The policies, as a CronJob has them.
const (
	AllowConcurrent   ConcurrencyPolicy = "Allow"
	ForbidConcurrent  ConcurrencyPolicy = "Forbid"
	ReplaceConcurrent ConcurrencyPolicy = "Replace"
)

// ScheduleTrigger starts runs as a CronJob starts Jobs.
type ScheduleTrigger struct {
	// cron has five fields, such as "0 2 * * *", or is a name such as @daily.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.contains('TZ=')",message="must not name a time zone: use timeZone"
	Cron string `json:"cron"`

	// timeZone is a name such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// concurrencyPolicy applies while an earlier run is not done: Allow, the default, starts
	// the next one, Forbid holds it until then, and Replace cancels the earlier one.
	// +optional
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`

	// startingDeadlineSeconds is how late a run may still start. By default the latest
	// time that was missed is made up for, however late.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=31536000
	StartingDeadlineSeconds int32 `json:"startingDeadlineSeconds,omitempty"`
}

// WebhookTrigger takes requests.
type WebhookTrigger struct {
	// secretName names a Secret with the key token: the bearer token, or the key of
	// Standard Webhooks signatures.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// filter is a CEL expression over the request's JSON, body. Requests for which it is false are dropped.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Filter string `json:"filter,omitempty"`

	// key is a CEL expression over body. Requests with one key go to one run until
	// that has ended. Without it, each request starts a run.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Key string `json:"key,omitempty"`
}

// ConditionReady is true while a trigger works.
const ConditionReady = "Ready"

// Reasons of a trigger's condition Ready, beside those of a run that cannot start.
const (
	ReasonListening          = "Listening"
	ReasonScheduled          = "Scheduled"
	ReasonSuspended          = "Suspended"
	ReasonInvalidSchedule    = "InvalidSchedule"
	ReasonInvalidExpression  = "InvalidExpression"
	ReasonRunRefused         = "RunRefused"
	ReasonServiceRefused     = "ServiceRefused"
	ReasonCredentialRefused  = "CredentialRefused"
	ReasonRightsMissing      = "RightsMissing"
	ReasonRepositoryNotFound = "RepositoryNotFound"
	ReasonRateLimited        = "RateLimited"
	ReasonForgeUnavailable   = "ForgeUnavailable"
	ReasonListenerFailed     = "ListenerFailed"
)

// AgentTriggerStatus says whether a trigger works.
type AgentTriggerStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, and for kstatus Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// activeRuns counts the trigger's runs that are starting or in progress.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ActiveRuns int32 `json:"activeRuns"`

	// queuedRuns counts the runs that maxActiveRuns keeps from starting.
	// +optional
	// +kubebuilder:validation:Minimum=0
	QueuedRuns int32 `json:"queuedRuns"`

	// lastScheduleTime is the latest time of the schedule that got its run.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// nextScheduleTime is the schedule's next time.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`

	// readThrough is the forge's time up to which all its news has been dealt with.
	// +optional
	ReadThrough *metav1.Time `json:"readThrough,omitempty"`

	// listener is the pod that watches the forge, or takes the webhooks.
	// +optional
	Listener *Listener `json:"listener,omitempty"`
}

// Listener is a trigger's pod, and what it last reported.
type Listener struct {
	// podName is the pod's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	PodName string `json:"podName"`

	// podUID is the pod's UID. No other pod can act for the trigger.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	PodUID types.UID `json:"podUID"`

	// reason is Listening, or one word for what is wrong. It is empty until the pod has reported.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message explains the reason.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// canChangeWorkflows is true if a push with the trigger's credential can change what CI runs.
	// +optional
	CanChangeWorkflows bool `json:"canChangeWorkflows,omitempty"`
}
