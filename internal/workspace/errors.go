package workspace

import (
	"errors"
	"os/exec"

	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	"agentrun.dev/agentrun/internal/workspace/remote"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
)

// The reasons of an Error.
const (
	ReasonInvalidRepository = "InvalidRepository"
	ReasonInvalidSettings   = "InvalidSettings"
	ReasonCloneFailed       = "CloneFailed"
	ReasonTooLarge          = "WorkspaceTooLarge"
	ReasonDamaged           = "CheckpointDamaged"
	ReasonNewerFormat       = "CheckpointTooNew"
	ReasonSnapshotFailed    = "SnapshotFailed"
	ReasonGitMissing        = "GitMissing"
)

// Error is a failure that trying again would not mend. Any other error comes
// from Blobs, the context or the disk.
type Error struct {
	// Reason is one CamelCase word, for status.reason.
	Reason string
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

func classify(err error) error {
	var reason string
	switch _, cloneFailed := errors.AsType[*remote.CloneError](err); {
	case errors.Is(err, exec.ErrNotFound):
		reason = ReasonGitMissing
	case cloneFailed:
		reason = ReasonCloneFailed
	case errors.Is(err, snapshot.ErrCannotApply):
		reason = ReasonSnapshotFailed
	case errors.Is(err, remote.ErrInvalid):
		reason = ReasonInvalidRepository
	case errors.Is(err, checkpoint.ErrTooLarge):
		reason = ReasonTooLarge
	case errors.Is(err, checkpoint.ErrDamaged):
		reason = ReasonDamaged
	case errors.Is(err, checkpoint.ErrNewerFormat):
		reason = ReasonNewerFormat
	default:
		return err
	}
	return &Error{Reason: reason, Err: err}
}
