package agentrun

import (
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// The most that status holds of a text, in bytes.
const (
	maxResultBytes = 16 << 10
	maxLineBytes   = 1 << 10
	maxIDBytes     = 256
)

const ellipsis = "…"

// cut shortens text to at most limit bytes of printable UTF-8. Otherwise an agent
// could control the terminal of whoever reads status, or make kubectl's -o yaml fail.
func cut(text string, limit int) string {
	lines := strings.Split(plaintext.Valid(text), "\r\n")
	for i := range lines {
		lines[i] = plaintext.Printable(lines[i])
	}
	text = strings.Join(lines, "\r\n")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// line makes text fit for a table or an Event.
func line(text string) string { return plaintext.Line(text, maxLineBytes) }
