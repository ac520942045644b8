package forge

import (
	"errors"
	"time"
)

// ErrTextLost says that an issue's earlier text cannot be had.
var ErrTextLost = errors.New("the forge does not tell the earlier text")

// Revision is one version of an issue's body.
type Revision struct {
	At time.Time
	// Deleted is set if its text was removed from the history, which the author may do.
	Deleted bool
}

// RevisionAsOf returns the place of the revision that stood just before a time, in a history that has the oldest first.
// A history that has reached the forge's capacity may lack that one, and another must not be taken for it.
func RevisionAsOf(history []Revision, capacity int, at time.Time) (int, error) {
	if len(history) == 0 || len(history) >= capacity || history[0].At.After(at) {
		return 0, ErrTextLost
	}
	// Nobody can have read an edit of that very second.
	stood := 0
	for stood+1 < len(history) && history[stood+1].At.Before(at) {
		stood++
	}
	if history[stood].Deleted {
		return 0, ErrTextLost
	}
	return stood, nil
}
