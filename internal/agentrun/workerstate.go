package agentrun

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Worker is a pod that claims to work for a run. Its token proves the pod and the namespace.
type Worker struct {
	Run     types.NamespacedName
	RunUID  types.UID
	PodName string
	PodUID  types.UID
}

// ErrNotCurrent refuses a pod that is not, or no longer, its run's execution.
var ErrNotCurrent = errors.New("this pod is not the run's current execution")

// Serves reports whether the worker is run's current execution. Until status
// holds the pod's UID, it knows the pod by name alone.
func (w Worker) Serves(run *v1.AgentRun) bool {
	execution := w.execution(run)
	return execution != nil && (execution.State != v1.ExecutionEnded || execution.Storing) && cmp.Or(execution.PodUID, w.PodUID) == w.PodUID
}

// HasEnded reports whether run shows the worker's execution as over, which no later version undoes.
func (w Worker) HasEnded(run *v1.AgentRun) bool {
	execution := w.execution(run)
	return execution != nil && execution.State == v1.ExecutionEnded && !execution.Storing
}

// execution returns run's latest execution if it names the worker's pod, or else nil.
func (w Worker) execution(run *v1.AgentRun) *v1.Execution {
	if run == nil || run.UID != w.RunUID || run.Status.Execution == nil || run.Status.Execution.PodName != w.PodName {
		return nil
	}
	return run.Status.Execution
}

// State tells the worker what to do.
func (w Worker) State(run *v1.AgentRun) *pb.RunState {
	status := &run.Status
	state := &pb.RunState{Version: Version(run), Mode: pb.RunState_MODE_EXIT, Description: describe(status), InputsAccepted: status.Ledger.Inbox.Accepted}
	if w.Serves(run) {
		state.Mode, state.StoreFirst = workerMode(status), IsStoring(run)
	}
	state.AwaitsApproval = status.BlockedAction != nil && status.BlockedAction.Kind == v1.BlockedOnApproval
	if turn := status.Turn; turn != nil {
		state.Turn, state.TurnInputsThrough = turn.Number, turn.InputsThrough
		state.TimedOut = status.LastResume.Cause == v1.CauseWatchdog
	}
	return state
}

// WorkerRests reports whether the run has a worker, and nothing for it to do.
func WorkerRests(run *v1.AgentRun) bool {
	if run.Status.Execution == nil {
		return false
	}
	mode := workerMode(&run.Status)
	return mode == pb.RunState_MODE_WAIT || mode == pb.RunState_MODE_IDLE
}

func workerMode(s *v1.AgentRunStatus) pb.RunState_Mode {
	switch s.Execution.State {
	case v1.ExecutionStarting:
		return pb.RunState_MODE_SETUP
	case v1.ExecutionHibernating:
		return pb.RunState_MODE_HIBERNATE
	case v1.ExecutionEnded:
		return pb.RunState_MODE_EXIT
	case v1.ExecutionRunning:
	}
	switch {
	case turnOpen(s):
		return pb.RunState_MODE_TURN
	case s.Phase == v1.PhaseWaitingForEvents, s.Execution.KeptUntil != "":
		return pb.RunState_MODE_WAIT
	}
	return pb.RunState_MODE_IDLE
}
