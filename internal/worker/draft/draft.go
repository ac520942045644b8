// Package draft holds the text that a model is writing, for whoever wants to show
// it. A Draft travels in a context, as a trace does: it changes nothing that is done.
package draft

import (
	"context"
	"strings"
	"sync"
	"time"
)

// Draft is the text of the answer in progress. It is safe for concurrent use, and
// a nil Draft drops what it is given.
type Draft struct {
	changed chan struct{}

	mu    sync.Mutex
	text  strings.Builder
	began time.Time
}

// New returns an empty Draft.
func New() *Draft { return &Draft{changed: make(chan struct{}, 1)} }

type key struct{}

// Into returns a context whose model calls write to d. With nil they write nowhere.
func Into(ctx context.Context, d *Draft) context.Context { return context.WithValue(ctx, key{}, d) }

// From returns a context's Draft, or nil.
func From(ctx context.Context) *Draft {
	d, _ := ctx.Value(key{}).(*Draft)
	return d
}

// Add appends the next piece.
func (d *Draft) Add(piece string) {
	if d == nil || piece == "" {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.text.Len() == 0 {
		d.began = time.Now()
	}
	d.text.WriteString(piece)
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// End forgets the text, whether it is about to be recorded or has failed.
func (d *Draft) End() {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.text.Reset()
}

// Text returns the text so far, unmasked, and when its first piece came.
func (d *Draft) Text() (string, time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.String(), d.began
}

// Changed signals one reader after the text has grown.
func (d *Draft) Changed() <-chan struct{} { return d.changed }
