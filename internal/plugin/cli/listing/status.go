package listing

import (
	"fmt"
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// Detail is the last cell of a run's row. A narrow terminal cuts its end, so who needs
// a person comes first, and then pull requests and the deadline of a wait.
func (l *Listing) Detail(run *v1.AgentRun, needs display.Needs, now time.Time) string {
	detail := display.Detail(run)
	if until := display.Until(run, now); until != "" {
		detail = "until " + until + ", " + detail
	}
	for _, pull := range slices.Backward(display.PullRequests(run)) {
		detail = l.Terminal.Paint(pull.Colour, "["+pull.Label+"]") + " " + detail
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
