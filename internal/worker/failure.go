package worker

import (
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/journal"
	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Ways in which an execution ends that are no fault of its own.
var (
	errOver       = errors.New("this execution is over")
	errTerminated = errors.New("the pod is being ended")
	errGraceOver  = errors.New("the pod is being ended, and the gateway did not answer in time")
)

// Reasons for a run's status.
const (
	reasonInvalidSettings   = "InvalidSettings"
	reasonLimitReached      = "LimitReached"
	reasonNoInput           = "NoInput"
	reasonSetupFailed       = "SetupFailed"
	reasonTranscriptDamaged = "TranscriptDamaged"
)

// failure is an error that another execution would meet too. Any other error is
// a crash, after which the operator starts one.
type failure struct{ reason, message string }

func (f *failure) Error() string { return f.reason + ": " + f.message }

func failf(reason, format string, args ...any) error {
	return &failure{reason: reason, message: fmt.Sprintf(format, args...)}
}

// failUnlessLost makes a failure of err, unless the cause is a lost container, which a new pod mends.
func failUnlessLost(err error, reason, format string) error {
	if errors.Is(err, sandboxapi.ErrGone) {
		return err
	}
	return failf(reason, format, err)
}

// transcriptError turns into a failure what is one, of the journal's errors.
func transcriptError(err error) error {
	if errors.Is(err, transcript.ErrTooLarge) {
		return failf(reasonLimitReached, "%v", err)
	}
	return storeError(err, reasonTranscriptDamaged)
}

// workspaceError turns into a failure what is one, of the workspace's errors.
func workspaceError(err error) error {
	final, ok := errors.AsType[*sandboxapi.Error](err)
	switch {
	case !ok || final.Reason == "" || superseded(err):
		return storeError(err, workspace.ReasonDamaged)
	case final.Reason == workspace.ReasonTooLarge:
		return failf(reasonLimitReached, "%v", final)
	default:
		return failf(final.Reason, "%v", final)
	}
}

func storeError(err error, damaged string) error {
	switch {
	case client.Refused(err, connect.CodeDataLoss):
		return failf(damaged, "%s", client.Refusal(err).Message())
	case client.Refused(err, connect.CodeResourceExhausted):
		return failf(reasonLimitReached, "%s", client.Refusal(err).Message())
	default:
		return err
	}
}

func superseded(err error) bool {
	return errors.Is(err, journal.ErrFenced) || client.Refused(err, connect.CodePermissionDenied)
}

// conclude reports the cause of the execution's end if it is a failure, and
// returns nil if it is no fault at all.
func (w *worker) conclude(ctx context.Context, cause error) error {
	if errors.Is(cause, errOver) || errors.Is(cause, errGraceOver) || superseded(cause) {
		w.Log.Printf("exiting: %v", cause)
		return nil
	}
	failed, ok := errors.AsType[*failure](transcriptError(cause))
	if !ok || w.lacksRun {
		return errors.New(w.showable(cause.Error()))
	}
	event := &pb.Failure{Reason: failed.reason, Message: w.showable(failed.message)}
	if _, err := w.reporter.report(ctx, &pb.ReportRequest{Event: &pb.ReportRequest_Failure{Failure: event}}); err != nil {
		w.Log.Printf("the run was not told of this failure: %v", err)
	}
	return &failure{reason: event.GetReason(), message: event.GetMessage()}
}

// showable returns text as it may appear in a status or a log.
func (w *worker) showable(text string) string { return plaintext.Printable(w.Masker.Mask(text)) }
