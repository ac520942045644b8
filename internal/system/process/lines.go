package process

import (
	"bytes"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxHeldBytes bounds how much of an unfinished line is held back.
const maxHeldBytes = 8 << 10

// Lines turns one stream of output into valid UTF-8 text, in whole lines where
// they are not too long.
type Lines struct {
	emit func(text string)
	held []byte
}

// NewLines returns a Lines that calls emit. Close it at the end.
func NewLines(emit func(text string)) *Lines { return &Lines{emit: emit} }

// Write never fails.
func (l *Lines) Write(p []byte) (int, error) {
	l.held = append(l.held, p...)
	n := bytes.LastIndexByte(l.held, '\n') + 1
	if len(l.held)-n > maxHeldBytes {
		n = len(trimCutEnd(l.held))
	}
	l.release(n)
	return len(p), nil
}

// Close emits an unfinished last line.
func (l *Lines) Close() error {
	l.release(len(l.held))
	return nil
}

func (l *Lines) release(n int) {
	if n > 0 {
		l.emit(plaintext.Valid(string(l.held[:n])))
		l.held = append(l.held[:0], l.held[n:]...)
	}
}
