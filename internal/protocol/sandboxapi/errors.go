package sandboxapi

import (
	"errors"
	"io/fs"
	"os/exec"
	"strings"
	"sync"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	// maxErrorBytes has room for the output of a failed command.
	maxErrorBytes  = 64 << 10
	maxReasonBytes = 64
)

// Error is a call's failure. It matches fs.ErrNotExist if a file, a program or a blob is missing.
type Error struct {
	// Reason is set if trying again would not mend it. It is one CamelCase word, for status.reason.
	Reason  string
	Message string

	// id is the other side's number for it, and causes are this side's errors behind it.
	id     uint64
	causes []error
}

func (e *Error) Error() string   { return e.Message }
func (e *Error) Unwrap() []error { return e.causes }

// Final marks an error with a reason, which the caller gets in its Error.
func Final(reason string, err error) error {
	return &Error{Reason: reason, Message: err.Error(), causes: []error{err}}
}

type wireError struct {
	Reason, Message string
	NotExist        bool
	// ID numbers the error. Cause is the ID of the receiver's own error that led to it, if one did.
	ID, Cause uint64
}

// failures are the latest errors of this side's handlers. When a checkpoint fails because
// the worker could not store a blob, the worker so gets its own error back, and need not
// take the sandbox's word for what the gateway said.
type failures struct {
	mu     sync.Mutex
	count  uint64
	latest [16]error
}

func (f *failures) encode(err error) wireError {
	failure := wireError{Message: shorten(err.Error()), NotExist: errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound)}
	known, ok := errors.AsType[*Error](err)
	if ok {
		failure.Reason = known.Reason
	}
	for ok && known.id == 0 {
		known, ok = errors.AsType[*Error](errors.Join(known.causes...))
	}
	if ok {
		failure.Cause = known.id
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count++
	failure.ID, f.latest[f.count%uint64(len(f.latest))] = f.count, err
	return failure
}

func (f *failures) decode(failure wireError) error {
	err := &Error{Message: shorten(failure.Message), id: failure.ID}
	if isReason(failure.Reason) {
		err.Reason = failure.Reason
	}
	if failure.NotExist {
		err.causes = append(err.causes, fs.ErrNotExist)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if kept := uint64(len(f.latest)); failure.Cause > 0 && failure.Cause <= f.count && f.count-failure.Cause < kept {
		err.causes = append(err.causes, f.latest[failure.Cause%kept])
	}
	return err
}

func isReason(text string) bool {
	return len(text) <= maxReasonBytes && !strings.ContainsFunc(text, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
}

func shorten(text string) string { return plaintext.Shorten(text, maxErrorBytes) }
