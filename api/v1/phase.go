package v1

// Phase is where a run stands.
// +kubebuilder:validation:Enum=Pending;InProgress;WaitingForEvents;Blocked;Success;Error;Cancelled
type Phase string

// The phases of a run.
const (
	// PhasePending means that no worker has begun the first turn yet.
	PhasePending Phase = "Pending"
	// PhaseInProgress means that a turn is open.
	PhaseInProgress Phase = "InProgress"
	// PhaseWaitingForEvents means that the agent waits for an event or the watchdog.
	PhaseWaitingForEvents Phase = "WaitingForEvents"
	// PhaseBlocked means that the agent needs an answer or an approval.
	PhaseBlocked Phase = "Blocked"
	// PhaseSuccess means that the last turn ended well.
	PhaseSuccess Phase = "Success"
	// PhaseError means that the last turn, or the run's start, failed.
	PhaseError Phase = "Error"
	// PhaseCancelled means that the run was stopped.
	PhaseCancelled Phase = "Cancelled"
)

// Done reports whether a run in this phase has ended. A run that waits or is
// blocked is at rest, but not done.
func (p Phase) Done() bool {
	switch p {
	case PhaseSuccess, PhaseError, PhaseCancelled:
		return true
	case PhasePending, PhaseInProgress, PhaseWaitingForEvents, PhaseBlocked:
	}
	return false
}

// TaskState is the coarse view of a run, for outside systems.
// +kubebuilder:validation:Enum=PENDING;IN_PROGRESS;BLOCKED;SUCCEEDED;FAILED;CANCELLED
type TaskState string

// The task states.
const (
	TaskPending    TaskState = "PENDING"
	TaskInProgress TaskState = "IN_PROGRESS"
	TaskBlocked    TaskState = "BLOCKED"
	TaskSucceeded  TaskState = "SUCCEEDED"
	TaskFailed     TaskState = "FAILED"
	TaskCancelled  TaskState = "CANCELLED"
)

// The condition types of a run.
const (
	// ConditionSetupComplete is true once the latest execution has ended its set-up.
	ConditionSetupComplete = "SetupComplete"
	// ConditionDone is true on any ending.
	ConditionDone = "Done"
	// ConditionTreeDone is true when the run and all its descendants are done,
	// and nothing is about to bring one of them back.
	ConditionTreeDone = "TreeDone"
	// ConditionSucceeded is true on success, false on any other ending, and else unknown.
	ConditionSucceeded = "Succeeded"
	// ConditionReconciling is present until the run has ended, for kstatus.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present when the run has ended badly, for kstatus.
	ConditionStalled = "Stalled"
	// ConditionKept is present on a root whose tree is done, and whose TTL is ignored.
	ConditionKept = "Kept"
)

// ReasonManagedByGitOps is why a run is kept: Flux or Argo CD would create it again.
const ReasonManagedByGitOps = "ManagedByGitOps"

// Values of status.reason that the operator sets. A worker's failure brings its own.
const (
	ReasonQueued     = "Queued"
	ReasonStarting   = "Starting"
	ReasonRestarting = "Restarting"
	ReasonHibernated = "Hibernated"

	ReasonTemplateNotFound = "TemplateNotFound"
	ReasonModelMissing     = "ModelMissing"
	ReasonParentNotFound   = "ParentNotFound"
	ReasonParentNotStarted = "ParentNotStarted"
	ReasonParentCycle      = "ParentCycle"
	ReasonPodRefused       = "PodRefused"
	ReasonQuotaExceeded    = "QuotaExceeded"
	ReasonPodSecurity      = "PodSecurity"
	ReasonUnschedulable    = "Unschedulable"
	ReasonImagePullFailed  = "ImagePullFailed"
	ReasonSecretNotFound   = "SecretNotFound"
	ReasonPodNotStarting   = "PodNotStarting"
	ReasonStoreUnavailable = "StoreUnavailable"
	ReasonStoreFull        = "StoreFull"
	ReasonDataNotFound     = "DataNotFound"

	ReasonQuestion = "Question"
	ReasonApproval = "Approval"

	ReasonBudgetSpent    = "BudgetSpent"
	ReasonModelNotPriced = "ModelNotPriced"

	ReasonTaskFinished    = "TaskFinished"
	ReasonTurnEnded       = "TurnEnded"
	ReasonNoInitialTurn   = "NoInitialTurn"
	ReasonYielded         = "Yielded"
	ReasonWaitInterrupted = "WaitInterrupted"

	ReasonTaskFailed      = "TaskFailed"
	ReasonOutputMissing   = "OutputMissing"
	ReasonInvalidSettings = "InvalidSettings"
	ReasonLimitReached    = "LimitReached"
	ReasonWorkerLost      = "WorkerLost"
	ReasonWorkerFailed    = "WorkerFailed"

	ReasonCancelRequested   = "CancelRequested"
	ReasonAncestorCancelled = "AncestorCancelled"
	ReasonIdleTimeout       = "IdleTimeout"
)
