// Package podlog writes the worker's log, for a person who reads kubectl logs.
package podlog

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxEntryBytes keeps a long tool result from burying the rest. The
	// transcript has all of it.
	maxEntryBytes = 4 << 10

	// Only the worker's own lines start with a time, so no text can pass for one.
	indent       = "           "
	outputIndent = "         | "
)

// Log masks secrets and neutralises control sequences in all that it writes. It
// is safe for concurrent use.
type Log struct {
	masker *secret.Masker

	mu  sync.Mutex
	out io.Writer
}

// New returns a Log that writes to out.
func New(out io.Writer, masker *secret.Masker) *Log { return &Log{out: out, masker: masker} }

// Printf logs something that the worker has to say.
func (l *Log) Printf(format string, args ...any) {
	l.write(timestamp(), indent, l.clean(fmt.Sprintf(format, args...)))
}

// Entry logs an entry of the transcript.
func (l *Log) Entry(entry *pb.Entry) {
	// Programs' output was logged as it came.
	if entry.GetAgentOutput() != nil || entry.GetSetupStep().GetFailed() {
		return
	}
	l.write(timestamp(), indent, plaintext.Shorten(l.masker.Mask(transcript.Render(entry)), maxEntryBytes))
}

// Output logs lines that a program printed.
func (l *Log) Output(text string) { l.write(outputIndent, outputIndent, l.clean(text)) }

func (l *Log) clean(text string) string { return plaintext.Printable(l.masker.Mask(text)) }

func (l *Log) write(prefix, laterPrefix, text string) {
	if text == "" {
		return
	}
	text = prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+laterPrefix) + "\n"
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.WriteString(l.out, text)
}

func timestamp() string { return time.Now().UTC().Format(time.TimeOnly) + " " }
