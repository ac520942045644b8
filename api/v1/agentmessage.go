package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AgentMessage is one input for a run: a user's words, an event, or an approval.
// It is delivered once, and deleted with its run unless Flux or Argo CD manages it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=amsg,categories=agentrun-all
// +kubebuilder:selectablefield:JSONPath=".spec.run"
// +kubebuilder:selectablefield:JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=".spec.run"
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=".spec.from"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=".status.reason"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.metadata.annotations.agentrun\.dev/user`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.message",priority=1
type AgentMessage struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the message. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create a new message"
	Spec AgentMessageSpec `json:"spec"`

	// status says what became of the message.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AgentMessageStatus `json:"status,omitzero"`
}

// AgentMessageList is a list of AgentMessages.
// +kubebuilder:object:root=true
type AgentMessageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentMessage `json:"items"`
}

// AgentMessageSpec is a message.
//
// +kubebuilder:validation:XValidation:rule="has(self.approval) || (has(self.text) && self.text.trim() != \"\")",fieldPath=".text",message="must not be empty, unless approval is set"
// +kubebuilder:validation:XValidation:rule="!has(self.approval) || (self.kind == 'UserInput' && !has(self.from))",fieldPath=".approval",message="only a user may approve or deny"
// +kubebuilder:validation:XValidation:rule="!has(self.interrupt) || !self.interrupt || (self.kind == 'UserInput' && !has(self.from) && !has(self.approval))",fieldPath=".interrupt",message="is only for a user's own words, not an event or an approval"
// +kubebuilder:validation:XValidation:rule="!has(self.files) || !has(self.approval)",fieldPath=".files",message="cannot go with an approval"
// +kubebuilder:validation:XValidation:rule="!has(self.answers) || (self.kind == 'UserInput' && !has(self.approval))",fieldPath=".answers",message="cannot be combined with approval, or with the kind Event"
type AgentMessageSpec struct {
	// run names the AgentRun to deliver to. It may be created up to 10 minutes later.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Run string `json:"run"`

	// text is what the agent reads, up to 128 KiB. With approval, it is the user's reason.
	// +optional
	// +kubebuilder:validation:MaxLength=131072
	// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 131072",message="may not be more than 131072 bytes"
	Text string `json:"text,omitempty"`

	// kind is UserInput, or Event for CI and other systems. An Event ends a wait, but
	// never answers a question or revives a finished run.
	// +optional
	// +kubebuilder:default=UserInput
	Kind MessageKind `json:"kind,omitempty"`

	// files go to the agent with the text.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Files []Attachment `json:"files,omitempty"`

	// interrupt stops the model request or command in flight, so that the agent reads
	// the message at once. The pod and its files stay.
	// +optional
	Interrupt bool `json:"interrupt,omitempty"`

	// answers is the id of the question that text answers, from the run's
	// status.blockedAction. The message is rejected unless that question is still open.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Answers string `json:"answers,omitempty"`

	// approval decides on the tool call that the run is blocked on.
	// +optional
	Approval *Approval `json:"approval,omitempty"`

	// from names the run whose agent sent the message. Only the operator may set it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	From string `json:"from,omitempty"`
}

// MessageKind tells a user's words from a system's event.
// +kubebuilder:validation:Enum=UserInput;Event
type MessageKind string

// The kinds of message.
const (
	MessageUserInput MessageKind = "UserInput"
	MessageEvent     MessageKind = "Event"
)

// Approval is a user's decision on a tool call.
type Approval struct {
	// id is the run's status.blockedAction.id.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ID string `json:"id"`

	// decision is Approve or Deny.
	// +required
	Decision Decision `json:"decision"`
}

// Decision is a user's answer to a request for approval.
// +kubebuilder:validation:Enum=Approve;Deny
type Decision string

// The decisions.
const (
	Approve Decision = "Approve"
	Deny    Decision = "Deny"
)

// MessagePhase is what became of a message.
// +kubebuilder:validation:Enum=Queued;Delivered;Rejected
type MessagePhase string

// The phases of a message.
const (
	MessageQueued    MessagePhase = "Queued"
	MessageDelivered MessagePhase = "Delivered"
	MessageRejected  MessagePhase = "Rejected"
)

// Settled reports whether a message in this phase will never change again.
func (p MessagePhase) Settled() bool {
	return p == MessageDelivered || p == MessageRejected
}

// Values of a message's status.reason.
const (
	ReasonRunNotFound           = "RunNotFound"
	ReasonRunDeleted            = "RunDeleted"
	ReasonNotStoredYet          = "NotStoredYet"
	ReasonRunStarting           = "RunStarting"
	ReasonTurnInProgress        = "TurnInProgress"
	ReasonRunBlocked            = "RunBlocked"
	ReasonRunDone               = "RunDone"
	ReasonNoSuchApproval        = "NoSuchApproval"
	ReasonNoSuchQuestion        = "NoSuchQuestion"
	ReasonRejectedBeforeRestore = "RejectedBeforeRestore"
	ReasonInboxFull             = "InboxFull"
)

// AgentMessageStatus says what became of a message.
type AgentMessageStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Queued, Delivered (to a turn) or Rejected.
	// +optional
	Phase MessagePhase `json:"phase,omitempty"`

	// reason is one word for why the message is queued or rejected.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message explains the reason.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// conditions are for kstatus: Reconciling while queued, and Stalled once rejected.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// user is the annotation agentrun.dev/user as the operator first saw it. From this it
	// is put back if a kubectl replace drops it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user,omitempty"`

	// runUID binds the message to one run, so that a later run of that name does not get it.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	RunUID types.UID `json:"runUID,omitempty"`

	// order sorts the messages that were created in the same second. It is the
	// resourceVersion at which the operator first saw this one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Order int64 `json:"order,omitempty"`

	// input is set once the run has stored the message. The message is delivered
	// when the run has taken its inputs up to this number.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Input int64 `json:"input,omitempty"`
}
