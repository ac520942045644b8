package listing

import (
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// Detail is the last cell of a run's row. In a wait the deadline comes first, where it is never cut.
func Detail(run *v1.AgentRun, now time.Time) string {
	if until := display.Until(run, now); until != "" {
		return "until " + until + ", " + display.Detail(run)
	}
	return display.Detail(run)
}
