package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// AgentRunStatus says where a run stands. Its size does not grow with the run's age.
type AgentRunStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is where the run stands. Success, Error and Cancelled are done.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// reason is one word for why the run is in its phase, or what holds it up.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message explains the phase in one line. In a wait it names the children at work.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// treePhase sums up the run and all its descendants.
	// +optional
	TreePhase Phase `json:"treePhase,omitempty"`

	// taskState is the coarse view for outside systems. A waiting run is IN_PROGRESS.
	// +optional
	TaskState TaskState `json:"taskState,omitempty"`

	// activity is what a working run has been at for long, such as a command.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Activity string `json:"activity,omitempty"`

	// watchdogDeadline is when the wait ends if no event comes. It is set only in a wait.
	// +optional
	WatchdogDeadline *metav1.Time `json:"watchdogDeadline,omitempty"`

	// wait describes the current wait.
	// +optional
	Wait *Wait `json:"wait,omitempty"`

	// lastResume says what began the latest turn.
	// +optional
	LastResume *Resume `json:"lastResume,omitempty"`

	// blockedAction is what a Blocked run needs.
	// +optional
	BlockedAction *BlockedAction `json:"blockedAction,omitempty"`

	// result is the summary of a run that is done, cut to 16 KiB. The transcript holds all of it.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Result string `json:"result,omitempty"`

	// output is the JSON value, of up to 32 KiB, that a successful run gave for spec.outputSchema.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Output *runtime.RawExtension `json:"output,omitempty"`

	// pullRequests are those that the run has opened or works on: the latest in each repository.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	PullRequests []PullRequest `json:"pullRequests,omitempty"`

	// notification is the one thing, if any, that a person should hear of this run.
	// +optional
	Notification *Notification `json:"notification,omitempty"`

	// obstacle is what keeps the run from starting or going on. It clears by itself
	// once the cause is mended.
	// +optional
	Obstacle *Obstacle `json:"obstacle,omitempty"`

	// user is the annotation agentrun.dev/user as the operator first saw it. From this it
	// is put back if a kubectl replace drops it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user,omitempty"`

	// startTime is when the run's settings were resolved.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// handoff is set once the run has its copy of the conversation that it took over.
	// +optional
	Handoff *HandoffStatus `json:"handoff,omitempty"`

	// initialPrompt is the prompt that a handoff supplied, if it did.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	InitialPrompt string `json:"initialPrompt,omitempty"`

	// execution is the latest worker pod.
	// +optional
	Execution *Execution `json:"execution,omitempty"`

	// turn is the latest turn.
	// +optional
	Turn *Turn `json:"turn,omitempty"`

	// usage is what this run has used.
	// +optional
	Usage Usage `json:"usage,omitzero"`

	// treeUsage is what this run and its descendants had used at the latest change
	// of this status. It is set only for a run that has had children.
	// +optional
	TreeUsage Usage `json:"treeUsage,omitzero"`

	// childrenDone counts the children, as done/all.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	ChildrenDone string `json:"childrenDone,omitempty"`

	// children lists the children in the order that they came.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	Children []Child `json:"children,omitempty"`

	// conditions are SetupComplete, Done, TreeDone, Succeeded and Kept, and for kstatus
	// Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// settings are the run's settings, merged once with its template's or parent's.
	// The run's own limits and ttlSecondsAfterDone stay in spec, where they can be edited.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +mapType=atomic
	Settings *Settings `json:"settings,omitempty"`

	// ledger is the operator's own record of what was delivered and stored.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +mapType=atomic
	Ledger Ledger `json:"ledger,omitzero"`
}

// Wait describes a wait.
type Wait struct {
	// id is the id of the open wait_for_events call.
	// +required
	// +kubebuilder:validation:MaxLength=256
	ID string `json:"id"`

	// since is when the wait began.
	// +required
	Since metav1.Time `json:"since"`

	// untilAllChildren holds children's successes back until all their trees are done.
	// +optional
	UntilAllChildren bool `json:"untilAllChildren,omitempty"`
}

// ResumeCause is the kind of input that began a turn.
// +kubebuilder:validation:Enum=UserInput;Message;Lifecycle;Watchdog
type ResumeCause string

// The causes of a turn.
const (
	CauseUserInput ResumeCause = "UserInput"
	CauseMessage   ResumeCause = "Message"
	CauseLifecycle ResumeCause = "Lifecycle"
	CauseWatchdog  ResumeCause = "Watchdog"
)

// Resume says what began a turn.
type Resume struct {
	// cause is the kind of input.
	// +required
	Cause ResumeCause `json:"cause"`

	// from names the run that sent it, if one did.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	From string `json:"from,omitempty"`
}

// BlockedKind is what a blocked run needs.
// +kubebuilder:validation:Enum=Question;Approval;Budget
type BlockedKind string

// What a blocked run can need.
const (
	BlockedOnQuestion BlockedKind = "Question"
	BlockedOnApproval BlockedKind = "Approval"
	// BlockedOnBudget needs no answer: the run goes on once its namespace's budgets allow.
	BlockedOnBudget BlockedKind = "Budget"
)

// BlockedAction is a question, a tool call that needs approval, or a budget that holds the run.
type BlockedAction struct {
	// id is what an approval or an answer names.
	// +required
	// +kubebuilder:validation:MaxLength=256
	ID string `json:"id"`

	// kind is Question, which a message answers, Approval or Budget.
	// +required
	Kind BlockedKind `json:"kind"`

	// text is the question, or the exact call.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Text string `json:"text,omitempty"`
}

// NotificationKind is what a notification is about.
// +kubebuilder:validation:Enum=Success;Error;Blocked;Cancelled;CannotStart
type NotificationKind string

// The kinds of notification.
const (
	NotifySuccess     NotificationKind = "Success"
	NotifyError       NotificationKind = "Error"
	NotifyBlocked     NotificationKind = "Blocked"
	NotifyCancelled   NotificationKind = "Cancelled"
	NotifyCannotStart NotificationKind = "CannotStart"
)

// Notification is something that a person should hear of.
type Notification struct {
	// kind is what it is about.
	// +required
	Kind NotificationKind `json:"kind"`

	// message is one line for a person.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// time is when it arose.
	// +required
	Time metav1.Time `json:"time"`
}

// Obstacle is a fault that can be mended, such as a missing Secret.
type Obstacle struct {
	// reason is one word for the fault.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason"`

	// message names the fault.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`

	// since is when the run was first held up.
	// +required
	Since metav1.Time `json:"since"`

	// announced is true once the run has notified of it, after a minute.
	// +optional
	Announced bool `json:"announced,omitempty"`
}

// ExecutionState is where a worker stands.
// +kubebuilder:validation:Enum=Starting;Running;Hibernating;Ended
type ExecutionState string

// The states of an execution.
const (
	// ExecutionStarting lasts until the worker's set-up has ended.
	ExecutionStarting ExecutionState = "Starting"
	// ExecutionRunning means that the worker takes turns.
	ExecutionRunning ExecutionState = "Running"
	// ExecutionHibernating means that the worker was asked to store its files and leave.
	ExecutionHibernating ExecutionState = "Hibernating"
	// ExecutionEnded means that the worker no longer counts, whether or not it still runs.
	ExecutionEnded ExecutionState = "Ended"
)

// Execution is one worker pod.
type Execution struct {
	// number counts the run's executions from 1.
	// +required
	// +kubebuilder:validation:Minimum=1
	Number int32 `json:"number"`

	// podName is the pod's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	PodName string `json:"podName"`

	// podUID is the pod's UID, once it has been seen.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	PodUID types.UID `json:"podUID,omitempty"`

	// warm is set if the pod is from a template's warm pool.
	// +optional
	Warm bool `json:"warm,omitempty"`

	// coldStart says why a run whose template has a warm pool gets a new pod.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	ColdStart string `json:"coldStart,omitempty"`

	// state is where the worker stands.
	// +required
	State ExecutionState `json:"state"`

	// since is when the execution started, became ready or ended.
	// +required
	Since metav1.Time `json:"since"`

	// loss says how the worker was lost or, until it ends, how the one before it was.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Loss string `json:"loss,omitempty"`

	// keptUntil is the request in the annotation agentrun.dev/keep-pod-until that this pod is kept for.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	KeptUntil string `json:"keptUntil,omitempty"`

	// crashes counts the workers that have crashed in a row.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Crashes int32 `json:"crashes,omitempty"`

	// storing is set while the worker of a turn that was stopped, as by a cancel, stores its files.
	// +optional
	Storing bool `json:"storing,omitempty"`
}

// TurnState is where a turn stands.
// +kubebuilder:validation:Enum=Due;Taken;Interrupted;Ended
type TurnState string

// The states of a turn.
const (
	TurnDue         TurnState = "Due"
	TurnTaken       TurnState = "Taken"
	TurnInterrupted TurnState = "Interrupted"
	TurnEnded       TurnState = "Ended"
)

// Turn lasts from an input to the moment that the agent stops working.
type Turn struct {
	// number counts the run's turns from 1.
	// +required
	// +kubebuilder:validation:Minimum=1
	Number int32 `json:"number"`

	// paused is set while the turn's time does not count as working time: no worker is
	// ready, or the store holds the worker up.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// state is where the turn stands.
	// +required
	State TurnState `json:"state"`

	// since is when the run went InProgress for this turn, or when paused last changed.
	// +required
	Since metav1.Time `json:"since"`

	// inputsThrough is the number of the last input that the turn begins with.
	// +required
	// +kubebuilder:validation:Minimum=1
	InputsThrough int64 `json:"inputsThrough"`
}

// Usage is what a run has used. What its agent does not report is absent.
type Usage struct {
	// turns counts the turns begun.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Turns int64 `json:"turns,omitempty"`

	// workingSeconds is the time InProgress, over the turns that have ended.
	// +optional
	// +kubebuilder:validation:Minimum=0
	WorkingSeconds int64 `json:"workingSeconds,omitempty"`

	// messagesSent counts the agent's messages.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MessagesSent int64 `json:"messagesSent,omitempty"`

	// modelCalls counts the model's answers.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ModelCalls int64 `json:"modelCalls,omitempty"`

	// inputTokens counts input tokens, without those read from a prompt cache.
	// +optional
	// +kubebuilder:validation:Minimum=0
	InputTokens *int64 `json:"inputTokens,omitempty"`

	// outputTokens counts output tokens.
	// +optional
	// +kubebuilder:validation:Minimum=0
	OutputTokens *int64 `json:"outputTokens,omitempty"`

	// cacheReadTokens counts the tokens read from a prompt cache.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CacheReadTokens *int64 `json:"cacheReadTokens,omitempty"`

	// cacheWriteTokens counts those of inputTokens that were written to a prompt cache.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CacheWriteTokens *int64 `json:"cacheWriteTokens,omitempty"`

	// totalTokens is inputTokens plus outputTokens, which is what limits.maxTreeTokens counts.
	// +optional
	// +kubebuilder:validation:Minimum=0
	TotalTokens *int64 `json:"totalTokens,omitempty"`

	// cost is what the tokens came to by the AgentPriceList. It is absent if the model has no price.
	// +optional
	Cost Amount `json:"cost,omitempty"`
}

// Child is what a parent knows of one child.
type Child struct {
	// name of the child's AgentRun.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// uid of that AgentRun, or its first one if it was restored. It is empty from the spawn until the child is seen.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	UID types.UID `json:"uid,omitempty"`

	// queued is true while limits.maxActiveChildren keeps the child from starting.
	// +optional
	Queued bool `json:"queued,omitempty"`

	// done is true while the child is done.
	// +optional
	Done bool `json:"done,omitempty"`

	// restoring is true from the parent's restore until the child is restored too.
	// +optional
	Restoring bool `json:"restoring,omitempty"`

	// heard is the number of the child's last ending that is in the parent's inbox.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Heard int32 `json:"heard,omitempty"`
}
