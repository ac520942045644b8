// Package steer is what a person does to a run: send, approve, deny and cancel.
package steer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

// Patience is how long the operator gets to look at something new.
const Patience = 10 * time.Second

// PendingApproval returns the tool call that a run is blocked on, or says why there is none.
func PendingApproval(run *v1.AgentRun) (*v1.BlockedAction, error) {
	switch action := run.Status.BlockedAction; {
	case action == nil:
		return nil, fmt.Errorf("%s needs no approval: it is %s", run.Name, display.Phase(run))
	case action.Kind == v1.BlockedOnBudget:
		return nil, fmt.Errorf("%s needs no approval: %s", run.Name, display.Detail(run))
	case action.Kind != v1.BlockedOnApproval:
		return nil, fmt.Errorf("%s needs no approval, but an answer, which send gives: %s", run.Name, action.Text)
	default:
		return action, nil
	}
}

// Decision returns the message that approves or denies the call with this id, to be created.
func Decision(run *v1.AgentRun, id string, decision v1.Decision, reason string) *v1.AgentMessage {
	message := newMessage(run, v1.MessageUserInput, reason)
	message.Spec.Approval = &v1.Approval{ID: id, Decision: decision}
	return message
}

// Outcome returns a message that was just created, once the operator has said what
// became of it. If that takes too long, its phase is still empty.
func Outcome(ctx context.Context, cluster client.WithWatch, message *v1.AgentMessage) (*v1.AgentMessage, error) {
	patient, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	message, err := follow.Messages(cluster).One(patient, message, func(message *v1.AgentMessage) bool {
		return message.Status.Phase != "" && message.Status.Reason != v1.ReasonNotStoredYet
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil
	}
	return message, err
}

// Describe says what became of a message, and why.
func Describe(message *v1.AgentMessage) string {
	switch status := message.Status; status.Phase {
	case v1.MessageDelivered:
		return "delivered"
	case v1.MessageRejected:
		return "rejected: " + display.Line(status.Message)
	case v1.MessageQueued:
		return "queued: " + display.Line(status.Message)
	}
	return "queued: the operator has not seen it yet"
}

// Cancellable reports whether a cancel of a run's tree would stop anything.
func Cancellable(run *v1.AgentRun) bool {
	return run.Spec.Cancel != v1.CancelTree && (!agentrun.Finished(run) || !display.Badge(run).Done())
}

// Cancel sets a run's spec.cancel, or with an empty scope unsets it.
func Cancel(ctx context.Context, cluster client.Writer, run *v1.AgentRun, scope v1.CancelScope) error {
	value := "null"
	if scope != "" {
		value = fmt.Sprintf("%q", scope)
	}
	// The UID keeps this from a later run of the same name.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"cancel":%s}}`, run.UID, value)
	return cluster.Patch(ctx, run, client.RawPatch(types.MergePatchType, patch))
}

// IgnoresEvents reports whether a run has ended in such a way that only a user's or its parent's message brings it back.
func IgnoresEvents(run *v1.AgentRun) bool {
	return run.Status.Phase.Done() && (run.Status.Phase != v1.PhaseSuccess || run.Status.Reason == v1.ReasonTaskFinished)
}
