package agentrun

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// messagePatience is how long a message waits for its run to be created.
	messagePatience = 10 * time.Minute
	// storingPatience saves a write for the messages that are stored at once.
	storingPatience = 3 * time.Second
)

func boundRun(message *v1.AgentMessage) types.UID {
	return cmp.Or(message.Status.RunUID, OwningRun(message))
}

func addressedTo(message *v1.AgentMessage, run *v1.AgentRun) bool {
	if bound := boundRun(message); bound != "" {
		return bound == run.UID
	}
	if AwaitsRestore(run) {
		return false
	}
	if readBy, _ := messageIdentity(message); isRestored(message) {
		return readBy == ID(run)
	}
	return !run.CreationTimestamp.After(message.CreationTimestamp.Add(messagePatience))
}

// MessagePlan is what follows for a message.
type MessagePlan struct {
	Status v1.AgentMessageStatus
	// RunIsGone is set if the plan rests on the run being absent for good.
	RunIsGone bool
	// GoesWithRun is set while the message is to be deleted with its run, and has no owner that sees to it.
	GoesWithRun bool
	// Annotation is the value that its v1.IDAnnotation should have, or "" to leave it alone.
	Annotation string
	// RevisitAt is when time alone will change the plan. Zero means never.
	RevisitAt time.Time
}

// DecideMessage says what became of a message. Its run, nil if there is none,
// has made the choice already: this only reads it.
func DecideMessage(message *v1.AgentMessage, run *v1.AgentRun, now time.Time) MessagePlan {
	plan := MessagePlan{Status: message.Status}
	absent := run == nil || !addressedTo(message, run)
	if !message.Status.Phase.Settled() {
		plan = followMessage(message, run, absent, now)
	}
	status := &plan.Status
	// A restored message is known by its lack of an owner, so it gets none before it is read.
	isRead := status.Input > 0 || status.Phase.Settled()
	plan.GoesWithRun = status.RunUID != "" && OwningRun(message) == "" && managedBy(message) == "" && (isRead || !isRestored(message))
	switch _, id := messageIdentity(message); {
	case !isRead:
	case !absent && status.Phase == v1.MessageRejected:
		plan.Annotation = MessageAnnotation(message.Name, ID(run), rejectedID)
	case !absent:
		plan.Annotation = MessageAnnotation(message.Name, ID(run), id)
	case status.Phase == v1.MessageRejected && annotatedIdentity(message) == "":
		plan.Annotation = MessageAnnotation(message.Name, "", rejectedID)
	}
	plan.RunIsGone = plan.RunIsGone || absent && plan.GoesWithRun
	if status.Phase != "" {
		status.ObservedGeneration, status.User = message.Generation, cmp.Or(status.User, User(message))
		status.Conditions = messageConditions(*status, metav1.NewTime(now))
	}
	return plan
}

// followMessage finds the phase of a message that is not settled.
func followMessage(message *v1.AgentMessage, run *v1.AgentRun, absent bool, now time.Time) MessagePlan {
	plan := MessagePlan{Status: message.Status}
	status := &plan.Status
	status.Order = MessageOrder(message)
	set := func(phase v1.MessagePhase, reason, text string) MessagePlan {
		status.Phase, status.Reason, status.Message = phase, reason, line(text)
		return plan
	}

	if absent {
		// One second more, since the run's creationTimestamp is rounded down.
		deadline := message.CreationTimestamp.Add(messagePatience + time.Second)
		plan.RunIsGone = boundRun(message) != "" || !now.Before(deadline)
		switch {
		case boundRun(message) != "":
			return set(v1.MessageRejected, v1.ReasonRunDeleted, "the run was deleted")
		case plan.RunIsGone && (isRestored(message) || run != nil && AwaitsRestore(run)):
			return set(v1.MessageRejected, v1.ReasonRunNotFound, fmt.Sprintf("the run %q was not restored from its backup in 10 minutes", message.Spec.Run))
		case plan.RunIsGone:
			return set(v1.MessageRejected, v1.ReasonRunNotFound, fmt.Sprintf("no run %q appeared in 10 minutes", message.Spec.Run))
		}
		plan.RevisitAt = deadline
		if isRestored(message) || run != nil && AwaitsRestore(run) {
			return set(v1.MessageQueued, v1.ReasonRunNotFound, fmt.Sprintf("waiting for the run %q to be restored from its backup", message.Spec.Run))
		}
		return set(v1.MessageQueued, v1.ReasonRunNotFound, fmt.Sprintf("waiting for the run %q to be created", message.Spec.Run))
	}

	status.RunUID = run.UID
	receipt, isRead := receiptFor(message, run)
	if !isRead {
		// No write is needed if the run is about to read the message.
		if deadline := message.CreationTimestamp.Add(storingPatience); now.Before(deadline) {
			return MessagePlan{Status: message.Status, RevisitAt: deadline}
		}
		return set(v1.MessageQueued, v1.ReasonNotStoredYet, "the run has not stored the message yet")
	}
	if receipt.Refusal != "" {
		return set(v1.MessageRejected, receipt.Refusal, refusalTexts[receipt.Refusal])
	}
	if status.Input = receipt.Input; run.Status.Ledger.Inbox.Taken >= status.Input {
		return set(v1.MessageDelivered, "", "")
	}
	reason, text := whyQueued(run)
	return set(v1.MessageQueued, reason, text)
}

var refusalTexts = map[string]string{
	v1.ReasonNoSuchApproval:        "the run is not blocked on an approval with this id: someone has decided already, or the id is wrong",
	v1.ReasonRejectedBeforeRestore: "the message had been rejected when the backup was taken",
	v1.ReasonNoSuchQuestion:        "the run is not asking this question: someone has answered already, or the id is wrong",
	v1.ReasonInboxFull:             fmt.Sprintf("the run has %d inputs or %d MiB pending already", maxPendingInputs, maxPendingBytes>>20),
}

func whyQueued(run *v1.AgentRun) (reason, text string) {
	switch run.Status.Phase {
	case v1.PhaseInProgress:
		return v1.ReasonTurnInProgress, "the agent gets it at its next model call or turn"
	case v1.PhaseBlocked:
		if HeldByBudget(&run.Status) {
			return v1.ReasonRunBlocked, "a budget holds the run, and the agent gets it once the run goes on"
		}
		return v1.ReasonRunBlocked, "the run is waiting for an answer or an approval, and gets this message with that"
	case v1.PhaseSuccess, v1.PhaseError, v1.PhaseCancelled:
		if run.Spec.Cancel != "" || run.Status.Reason == v1.ReasonAncestorCancelled {
			return v1.ReasonRunDone, "the run is cancelled: undo the cancel and send another message, and it gets both"
		}
		return v1.ReasonRunDone, "the run has ended, and gets this with the next message from a user or its parent"
	case v1.PhasePending, v1.PhaseWaitingForEvents:
	}
	return v1.ReasonRunStarting, strings.TrimSuffix("the run cannot begin a turn yet: "+run.Status.Message, ": ")
}
