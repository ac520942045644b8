package conversation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// A forge may show an event after a later one, and their ids have no common order. So the
// cursor lists the latest events by id, and only what is older than all of those goes by time.
const (
	recentSeconds = 600
	maxRecent     = 500
)

// cursor is what a run has been told. It is stored with the run.
type cursor struct {
	// Recent holds the Unix times of the events that were dealt with after Floor, by id.
	Recent map[string]int64 `json:"recent,omitempty"`
	Floor  int64            `json:"floor,omitempty"`
	// Request is the latest label or mention that the run has dealt with.
	Request request `json:"request,omitzero"`
	// Label is the event that set the label, until its removal has cancelled the run.
	Label string     `json:"label,omitempty"`
	Pull  pullCursor `json:"pull,omitzero"`
	// Shown stands for the run's state as the forge shows it.
	Shown string `json:"shown,omitempty"`
}

type request struct {
	At int64  `json:"at"`
	ID string `json:"id"`
}

type pullCursor struct {
	Number int64 `json:"number"`
	// Head is the commit that the run last had news of.
	Head string `json:"head,omitempty"`
	// Checks stands for the last result that was told, and Reports counts those.
	Checks  string `json:"checks,omitempty"`
	Reports int    `json:"reports,omitempty"`
	// Failures counts the commits in a row that have failed, up to FailedHead.
	Failures   int    `json:"failures,omitempty"`
	FailedHead string `json:"failedHead,omitempty"`
	// ConflictHead is the commit whose conflict was told.
	ConflictHead string `json:"conflictHead,omitempty"`
	// Ended is the merge or closing that was told, and Endings counts those.
	Ended   forge.PullState `json:"ended,omitempty"`
	Endings int             `json:"endings,omitempty"`
}

func parseCursor(text string) (c cursor) {
	// Without a cursor all is news again, and the messages' names drop the repeats.
	_ = json.Unmarshal([]byte(text), &c)
	return c
}

func (c cursor) String() string { return plaintext.JSON(c) }

func (c cursor) knows(event forge.Event) bool {
	_, recent := c.Recent[event.ID]
	return recent || event.At.Unix() <= c.Floor
}

// note records events as dealt with. They must include every event that is older and was not known.
func (c *cursor) note(events []forge.Event) {
	if len(events) == 0 {
		return
	}
	if c.Recent == nil {
		c.Recent = map[string]int64{}
	}
	for _, event := range events {
		c.Recent[event.ID] = event.At.Unix()
	}
	times := slices.SortedFunc(maps.Values(c.Recent), func(a, b int64) int { return cmp.Compare(b, a) })
	c.Floor = max(c.Floor, times[0]-recentSeconds)
	if len(times) > maxRecent {
		c.Floor = max(c.Floor, times[maxRecent])
	}
	maps.DeleteFunc(c.Recent, func(_ string, at int64) bool { return at <= c.Floor })
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}
