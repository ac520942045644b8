package listing

import (
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// Detail is the last cell of a run's row. Who needs a person and the deadline of a
// wait come first, where they are never cut.
func (l *Listing) Detail(run *v1.AgentRun, needs display.Needs, now time.Time) string {
	detail := display.Detail(run)
	if until := display.Until(run, now); until != "" {
		detail = "until " + until + ", " + detail
	}
	needy, mark := needs.Of(run), display.NeedsLabel
	switch {
	case len(needy) == 0:
		return detail
	case needy[0].Name != run.Name && len(needy) > 1:
		mark += fmt.Sprintf(" in %s and %d more", needy[0].Name, len(needy)-1)
	case needy[0].Name != run.Name:
		mark += " in " + needy[0].Name
	}
	return l.Terminal.Paint(display.Yellow, "["+mark+"]") + " " + detail
}
