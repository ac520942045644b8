package display

import (
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

const nanosPerCent = 10_000_000

// Cost rounds an amount for a person. It is empty for one that is absent, and never shows something as nothing.
func Cost(amount v1.Amount) string {
	nanos := agentrun.Nanos(amount)
	if nanos == nil {
		return ""
	}
	cents := (*nanos + nanosPerCent/2) / nanosPerCent
	if cents == 0 && *nanos > 0 {
		return "<0.01"
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}
