package output

import (
	"fmt"
	"io"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
)

// Meter shows the progress of a transfer, once that has taken a noticeable time.
type Meter struct {
	out   io.Writer
	label string
	// A terminal's line is rewritten, where a pipe gets a new one now and then.
	rewrites bool
	next     time.Time
	shown    bool
}

// NewMeter returns a Meter whose lines begin with label.
func NewMeter(out io.Writer, label string) *Meter {
	return &Meter{out: out, label: label, rewrites: TerminalOf(out).Width > 0}
}

// Show says how far the transfer is.
func (m *Meter) Show(done, total int64) {
	now, line := time.Now(), fmt.Sprintf("%s: %s of %s (%d%%)", m.label, Bytes(done), Bytes(total), 100*done/max(total, 1))
	switch {
	case m.next.IsZero():
		m.next = now.Add(500 * time.Millisecond)
	case done >= total && m.rewrites:
		m.Close()
	case now.Before(m.next):
	case m.rewrites:
		m.next, m.shown = now.Add(100*time.Millisecond), true
		_, _ = io.WriteString(m.out, "\r"+line+ansi.EraseLineRight)
	default:
		m.next = now.Add(5 * time.Second)
		Note(m.out, "%s", line)
	}
}

// Close clears a terminal's line.
func (m *Meter) Close() {
	if m.shown {
		m.shown = false
		_, _ = io.WriteString(m.out, "\r"+ansi.EraseLineRight)
	}
}

// Bytes words a size for people.
func Bytes(size int64) string { return humanize.IBytes(uint64(size)) }
