// Package process runs child processes, bounds their output and reaps orphans.
package process

import (
	"bytes"
	"fmt"
	"sync"
	"unicode/utf8"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// Buffer keeps the start and the end of what is written to it. It is safe for
// concurrent use. Mask secrets before they reach it, since it may cut one in two.
type Buffer struct {
	headLimit, tailLimit int

	mu         sync.Mutex
	head, tail []byte
	written    int64
}

// NewBuffer returns a Buffer that keeps the first head and the last tail bytes.
func NewBuffer(head, tail int) *Buffer {
	return &Buffer{headLimit: head, tailLimit: tail}
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written += int64(len(p))
	n := min(len(p), b.headLimit-len(b.head))
	b.head = append(b.head, p[:n]...)
	b.tail = append(b.tail, last(p[n:], b.tailLimit)...)
	// Letting the tail double first keeps small writes cheap.
	if len(b.tail) > 2*b.tailLimit {
		b.tail = append(b.tail[:0], last(b.tail, b.tailLimit)...)
	}
	return len(p), nil
}

// String returns what was kept as valid UTF-8, and says how much was left out.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	head, tail := b.head, last(b.tail, b.tailLimit)
	if b.written == int64(len(head)+len(tail)) {
		return plaintext.Valid(string(head) + string(tail))
	}
	head, tail = trimCutEnd(head), trimCutStart(tail)
	note := fmt.Sprintf("[... %d bytes left out ...]\n", b.written-int64(len(head)+len(tail)))
	if len(head) > 0 && !bytes.HasSuffix(head, []byte("\n")) {
		note = "\n" + note
	}
	return plaintext.Valid(string(head) + note + string(tail))
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// trimCutEnd drops the first bytes of a character whose others were cut off.
func trimCutEnd(p []byte) []byte {
	for i := len(p) - 1; i >= max(0, len(p)-utf8.UTFMax); i-- {
		if !utf8.FullRune(p[i:]) {
			return p[:i]
		}
	}
	return p
}

// trimCutStart drops the last bytes of a character whose first was cut off.
func trimCutStart(p []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(p) > 0 && !utf8.RuneStart(p[0]); i++ {
		p = p[1:]
	}
	return p
}
